#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/base/error.h"

namespace beo::cli {

// What `cp` did for one node. Its texts have "{host}" in place of the name.
struct CopyResult {
  std::string node;
  std::optional<Error> error;
  std::string path;        // of the copy, or of the folder that holds several
  std::string written_by;  // another node, if the two share that place
  uint64_t files = 0;
  uint64_t bytes = 0;
};

}  // namespace beo::cli

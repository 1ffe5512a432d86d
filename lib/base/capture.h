#pragma once

#include <string>
#include <vector>

namespace beo {

struct Captured {
  int status = 0;    // as wait gives it
  std::string text;  // stdout and stderr
};

// Runs argv[0], a path, to its end, however long that takes. It dies with the caller.
[[nodiscard]] Captured capture(const std::vector<std::string>& argv,
                               const std::vector<std::string>& environment,
                               size_t most_bytes = 1 << 20);

}  // namespace beo

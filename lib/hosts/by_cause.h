#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"

namespace beo {

struct HostError {
  std::string host;
  Error error;  // has "{host}" where the host's name belongs
};

// One error for each distinct cause, with the folded list of its hosts in place of "{host}".
[[nodiscard]] std::vector<Error> fold_by_cause(const std::vector<HostError>& errors);

[[nodiscard]] std::string with_hosts(std::string text, const std::string& hosts);

}  // namespace beo

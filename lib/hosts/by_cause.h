#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"

namespace beo {

struct HostError {
  std::string host;
  // Has "{host}" where the host's name belongs, and "{hosts}" where a command can take a list.
  Error error;
};

// One error for each distinct cause, with the folded list of its hosts in place of "{host}".
[[nodiscard]] std::vector<Error> fold_by_cause(const std::vector<HostError>& errors);

// Several errors as one, with the first one's code.
[[nodiscard]] Error as_one(const std::vector<Error>& errors);

[[nodiscard]] Error for_hosts(const Error& error, const std::vector<std::string>& hosts);
[[nodiscard]] std::string with_hosts(std::string text, const std::string& hosts);

}  // namespace beo

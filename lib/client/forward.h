#pragma once

#include <string>
#include <vector>

#include "lib/client/distant_head.h"

namespace beo::client {

// Runs `beoctl WORDS` on the head with this process's output, and with its terminal if all of its
// streams are that. Returns the exit code.
[[nodiscard]] int run_on_head(DistantHead& head, const std::vector<std::string>& words);

}  // namespace beo::client

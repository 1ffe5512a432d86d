#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace beo {

// "USR1", "sigusr1" or "10".
[[nodiscard]] std::optional<int> parse_signal(std::string_view text);

// "signal 11 (SIGSEGV, Segmentation fault)".
[[nodiscard]] std::string describe_signal(int number);

// "exited with code 3" or "was killed by signal ...", from a wait status.
[[nodiscard]] std::string describe_status(int status);

}  // namespace beo

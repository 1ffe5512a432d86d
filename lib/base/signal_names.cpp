#include "lib/base/signal_names.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cctype>
#include <csignal>
#include <cstring>

#include "lib/base/text.h"

namespace beo {

std::optional<int> parse_signal(std::string_view text) {
  if (const auto number = parse_integer(text)) {
    return *number > 0 && *number < NSIG ? std::optional<int>(*number) : std::nullopt;
  }
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  if (name.starts_with("SIG")) name.erase(0, 3);
  for (int number = 1; number < NSIG; ++number) {
    const char* const known = sigabbrev_np(number);
    if (known != nullptr && name == known) return number;
  }
  return std::nullopt;
}

std::string describe_signal(int number) {
  const char* const name = sigabbrev_np(number);
  if (name == nullptr) return fmt::format("signal {}", number);
  return fmt::format("signal {} (SIG{}, {})", number, name, sigdescr_np(number));
}

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) return "was killed by " + describe_signal(WTERMSIG(status));
  return fmt::format("exited with code {}", WEXITSTATUS(status));
}

}  // namespace beo

// Questions go to the controlling terminal, so they work whatever stdin and stdout are.
#pragma once

#include <optional>
#include <string>

namespace beo {

// Nothing if there is no terminal, or this process is in its background. Throws at Ctrl-D.
[[nodiscard]] std::optional<std::string> ask_line(const std::string& question);

// The same, without showing what is typed.
[[nodiscard]] std::optional<std::string> ask_secret(const std::string& question);

}  // namespace beo

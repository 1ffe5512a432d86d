#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace beo::cli {

// `words` follow the command's name. Nothing if they ask for help. Throws a usage error.
[[nodiscard]] std::optional<Arguments> parse(const Command& command,
                                             std::span<const std::string> words);

[[nodiscard]] std::string help(const Command& command);

}  // namespace beo::cli

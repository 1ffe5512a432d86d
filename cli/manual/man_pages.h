// The man pages, in roff, from the same records as the help.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace beo::cli {

// "beoctl-node-add".
[[nodiscard]] std::string page_name(const Command& command);

[[nodiscard]] std::string command_page(const Command& command);
[[nodiscard]] std::string main_page(const std::vector<Command>& commands);

// `sample` is the commented configuration.
[[nodiscard]] std::string config_page(std::string_view sample);

}  // namespace beo::cli

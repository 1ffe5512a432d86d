#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace beo::cli {

inline constexpr std::string_view what_beoctl_does =
    "Runs MPI jobs on a cluster of Linux machines.";

// In the order of the help.
[[nodiscard]] std::vector<Command> all_commands();

// The help that lists those whose names start with `prefix`.
[[nodiscard]] std::string overview(const std::vector<Command>& commands, const std::string& prefix);

[[nodiscard]] Error unknown_command(const std::vector<Command>& commands, const std::string& name);

}  // namespace beo::cli

#pragma once

#include <string>
#include <vector>

#include "lib/base/os/environment.h"
#include "lib/client/head.h"

namespace beo::cli {

[[nodiscard]] std::string absolute_path(const std::string& path);

// On the head alone, /mirror may be a link. Gives a path below its target the share's own name.
[[nodiscard]] std::string as_on_nodes(const std::string& path,
                                      const std::vector<std::string>& shares);

// This process's directory (or the one wished for), environment, umask and limits.
[[nodiscard]] wire::Login own_login(const wire::Describe& query, client::Head& head);

// The same, except for a head that the user has named: then those of a login there.
[[nodiscard]] wire::Login callers_login(const wire::Describe& query, client::Head& head);

// The same in `directory`, for a command that must work while the configuration cannot be read.
[[nodiscard]] wire::Command login_despite_hangs(const std::string& directory, client::Head& head);

// From the values of -e: NAME=value, or NAME to carry over this process's.
[[nodiscard]] std::vector<std::string> given_variables(const std::vector<std::string>& entries);

void set_environment(wire::Command& command, const Environment& environment);

// Adds a program and the values of -e to a login.
[[nodiscard]] wire::Command with_program(wire::Command command,
                                         const std::vector<std::string>& argv,
                                         const std::vector<std::string>& variables);

// With this process's environment, umask and limits.
[[nodiscard]] wire::Command own_command(const std::string& directory);

}  // namespace beo::cli

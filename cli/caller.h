#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo::cli {

[[nodiscard]] std::string absolute_path(const std::string& path);

// On the head alone, /mirror may be a link. Gives a path below its target the share's own name.
[[nodiscard]] std::string as_on_nodes(const std::string& path,
                                      const std::vector<std::string>& shares);

// From the value of --mpi.
[[nodiscard]] std::string find_mpirun(const std::string& choice);

// `argv` with this process's directory (or `directory`), environment, umask and limits.
// `variables` are NAME=value, or NAME to carry over one that would be left behind.
[[nodiscard]] wire::Command callers_command(const std::vector<std::string>& argv,
                                            const std::optional<std::string>& directory,
                                            const std::vector<std::string>& variables);

}  // namespace beo::cli

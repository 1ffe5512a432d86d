// All that beoctl knows about Hydra, the mpirun of MPICH.
#pragma once

#include "lib/base/environment.h"
#include "lib/mpi/launcher.h"

namespace beo::hydra {

// Hydra under its own name, because `mpirun` may belong to another MPI.
[[nodiscard]] std::optional<std::string> find_in_folder(const std::string& folder);

[[nodiscard]] std::string machinefile(const wire::Placement& placement);

// What makes any Hydra launch through `rsh`.
void add_settings(Environment& environment, const std::string& rsh,
                  const std::string& machinefile_path);

// Intel's mpirun heeds a file's counts of ranks only after this option. `words` start with mpirun.
void add_machinefile_option(std::vector<std::string>& words, const std::string& machinefile_path);

// From the words that mpirun would have given to rsh.
[[nodiscard]] std::optional<launcher::ProxyCall> parse_launch(std::span<const std::string> words);

// Makes the proxy call mpirun at the address at which its node reaches the head.
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address);

}  // namespace beo::hydra

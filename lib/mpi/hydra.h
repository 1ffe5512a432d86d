// All that beoctl knows about Hydra, the mpirun of MPICH.
#pragma once

#include "lib/base/os/environment.h"
#include "lib/mpi/launcher.h"
#include "lib/wire/job.pb.h"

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

// Hydra tells the ranks who is where in one string, with an entry for each run of nodes that have
// equally many ranks. Past 1,024 bytes, which some 110 runs reach, it crashes.
// If the placement would crash Hydra, puts nodes with equal counts together, numbers the ranks anew
// and adds a warning. Rank 0 stays where it was. Throws if that cannot help.
void make_describable(wire::Placement& placement);

}  // namespace beo::hydra

// All that beoctl knows about the mpirun of Open MPI. Its proxy is orted in version 4, and prted
// in version 5.
#pragma once

#include "lib/base/os/environment.h"
#include "lib/mpi/launcher.h"

namespace beo::open_mpi {

// For a path from this `find_in_folder` or from Hydra's.
[[nodiscard]] bool is_launcher(const std::string& mpirun);
[[nodiscard]] std::optional<std::string> find_in_folder(const std::string& folder);

// The nodes have made-up names there. mpirun would start the head's ranks by itself, and wait for
// DNS.
[[nodiscard]] std::string hostfile(const wire::Placement& placement);

// What makes any mpirun of Open MPI launch through `rsh`.
void add_settings(Environment& environment, const std::string& rsh,
                  const std::string& hostfile_path, const wire::Placement& placement);

// For the proxy and the ranks.
void keep_files_in(Environment& environment, const std::string& folder);

[[nodiscard]] bool is_proxy_call(const std::vector<std::string>& argv);

// Returns the first word of its call.
[[nodiscard]] std::string call_by_name(Environment& environment, const std::string& mpirun);

// Nothing if these are not Open MPI's words for rsh.
[[nodiscard]] std::optional<launcher::ProxyCall> parse_launch(std::span<const std::string> words,
                                                              const wire::Placement& placement);

// Makes the proxy call mpirun at the address at which its node reaches the head.
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address);

}  // namespace beo::open_mpi

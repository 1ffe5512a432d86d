// How mpirun and its proxies are started, whichever MPI they belong to.
#pragma once

#include "lib/mpi/hydra.h"

namespace beo::launcher {

// The file that `mpirun` reads.
[[nodiscard]] std::string hosts_text(const std::string& mpirun, const wire::Placement& placement);

[[nodiscard]] std::vector<std::string> command(const wire::JobSpec& job,
                                               const std::string& programs,
                                               const std::string& hosts_path, uint32_t ranks);

// From the words that mpirun would have given to rsh.
[[nodiscard]] std::optional<hydra::ProxyCall> parse_launch(std::span<const std::string> words,
                                                           const wire::Placement& placement);

// For messages: "MPICH" or "Open MPI".
[[nodiscard]] std::string mpi_name(const std::string& mpirun);

}  // namespace beo::launcher

// Which mpirun starts a program. All of this runs on the head.
#pragma once

#include <string>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo::cli {

// `choice` is the value of --mpi.
[[nodiscard]] std::string named_mpirun(const std::string& choice, const std::string& path);

// MPICH's, else Open MPI's; empty if there is neither.
[[nodiscard]] std::string usual_mpirun(const std::string& path);

// The one that belongs to the MPI library of the program, or of one among its arguments. With no
// such library, the first in its PATH.
[[nodiscard]] std::string fitting_mpirun(const wire::Command& command);

// Whether one of Open MPI's own files chooses its network interfaces.
[[nodiscard]] bool open_mpi_has_interfaces(const std::string& mpirun);

}  // namespace beo::cli

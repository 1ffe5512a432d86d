// Which MPI a program uses, and which mpirun fits it. All of this runs on the head.
#pragma once

#include <string>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo::cli {

struct MpiChoice {
  std::string path;  // as `mpi` in a JobSpec
  bool runs_mpirun = false;
  bool may_use_pmix = false;
  bool open_mpi_has_interfaces = false;
};

// `flag` is the value of --mpi, or "auto".
[[nodiscard]] MpiChoice choose_mpi(const std::string& flag, const wire::Command& command,
                                   bool needs_mpirun);

// The one that belongs to the MPI library of the program, or of one among its arguments. With no
// such library, the first in its PATH.
[[nodiscard]] std::string fitting_mpirun(const wire::Command& command);

// For the doctor: a path, or a name for the loader. With no flag it is MPICH's, or Open MPI's if
// only that is installed.
[[nodiscard]] std::string library_to_check(const std::string& flag, const std::string& path);

// Whether one of Open MPI's own files chooses its network interfaces. `prefix` may be empty.
[[nodiscard]] bool open_mpi_has_interfaces(const std::string& prefix);

// `mpirun` inside a script: becomes the fitting one.
[[noreturn]] void become_mpirun(std::vector<std::string> words);

}  // namespace beo::cli

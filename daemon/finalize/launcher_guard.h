#pragma once

namespace beo {

// `mpi` is "mpich" or "openmpi".
[[nodiscard]] bool is_launched_by(const char* mpi);

// For a process that is starting `mpi`: ends it if the launcher is the other's. No look at a
// program could show an MPI that it loads while it runs.
void refuse_other_launcher(const char* mpi);

}  // namespace beo

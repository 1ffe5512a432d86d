#pragma once

namespace beo {

// For a process that a real mpirun has started, and that is starting `mpi`, "mpich" or "openmpi":
// ends it if that mpirun is the other's. No look at a program could show an MPI that it loads while
// it runs.
void refuse_other_launcher(const char* mpi);

}  // namespace beo

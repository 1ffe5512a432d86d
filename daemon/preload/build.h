#pragma once

namespace beo {

// Whether an MPI library that uses UCX, and describes itself so in MPI_Get_library_version, both
// hangs at exit and speaks PMI-1: MPICH before 4.2, with its own PMI client.
[[nodiscard]] bool is_affected_build(const char* description);

}  // namespace beo

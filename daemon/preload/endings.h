#pragma once

namespace beo {

// MPICH 5 may crash without a word when a peer dies. From now on, the step hears of a crash inside
// the MPI library. A handler that the program or UCX has set stays.
void note_crashes();

}  // namespace beo

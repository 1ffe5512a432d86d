// What the library that every rank preloads shares with the rank's step. PMI does not carry all
// that the step must know: MPICH aborts a sub-communicator without a word to it, for one.
#pragma once

#include <array>

namespace beo::pmi {

// The abstract unix socket at which the step takes notes. A note is one packet, and the step hangs
// up when it has acted on it.
inline constexpr const char* note_socket_variable = "BEO_PMI_NOTES";

// A link that holds the id of the process that is the rank's MPI program, while there is one.
inline constexpr const char* program_link_variable = "BEO_PMI_PROGRAM";

// Files in /dev/shm that start so are noted in the step's folder, and removed with the job.
inline constexpr std::array shared_memory_prefixes{"mpich_", "Intel_MPI_"};

namespace note {
inline constexpr const char* abort = "abort ";   // and the code: the program calls MPI_Abort
inline constexpr const char* fatal = "fatal";    // the MPI library is ending the process
inline constexpr const char* quit = "quit";      // it leaves PMIx without MPI_Finalize
inline constexpr const char* listen = "listen";  // it is about to connect to the PMIx port
}  // namespace note

}  // namespace beo::pmi

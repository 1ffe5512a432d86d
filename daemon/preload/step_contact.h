// A rank's way to its step, beside PMI; see lib/pmi/notes.h.
#pragma once

namespace beo {

// False under a real mpirun, and in a program that is a world of its own.
[[nodiscard]] bool has_step();

// Returns when the step has acted on it. Safe in a signal handler; errno stays.
void tell_step(const char* note);

}  // namespace beo

#pragma once

namespace beo {

// MPICH 5 may crash without a word when a peer dies, and would get that peer's blame. From now on,
// a crash in the library that holds `function` says so first. A handler that is there stays.
void note_crashes_in(void* function);

}  // namespace beo

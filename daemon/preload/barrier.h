#pragma once

namespace beo {

// The socket that PMI_FD names, or -1.
[[nodiscard]] int launcher_socket();

// One PMI-1 barrier, during which `make_progress` is called; that returns whether it had work.
// Returns at once if the launcher is gone, which MPICH then finds and reports by itself.
void barrier_with_progress(int launcher, bool (*make_progress)());

}  // namespace beo

// What MPI libraries leave in /dev/shm when their ranks are killed.
#pragma once

#include <string>

namespace beo::step {

// A folder there that is the step's to make, for Open MPI.
[[nodiscard]] std::string shared_memory_of(const std::string& step_folder);

// That folder, and the files of MPICH that the preloaded library has noted in the step's.
void remove_shared_memory(const std::string& step_folder);

}  // namespace beo::step

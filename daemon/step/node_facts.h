// What a rank's environment says of its node: the network, and the job's place in /dev/shm.
#pragma once

#include <string>

#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// Throws if the node has no interface on the network that is to carry MPI.
[[nodiscard]] NodeFacts gather_facts(const Context& context);

// A folder in /dev/shm that is the step's to make, for Open MPI.
[[nodiscard]] std::string shared_memory_of(const std::string& step_folder);

// That folder, and the files of MPICH that the preloaded library has noted in the step's.
void remove_shared_memory(const std::string& step_folder);

}  // namespace beo::step

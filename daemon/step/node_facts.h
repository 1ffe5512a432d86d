#pragma once

#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// Throws if the node has no interface on the network that is to carry MPI.
[[nodiscard]] NodeFacts gather_facts(const Context& context);

}  // namespace beo::step

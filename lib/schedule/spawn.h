// Where the children of MPI_Comm_spawn go. They stay within what their job holds, so they never
// wait, and take nothing from another job.
#pragma once

#include <set>

#include "lib/wire/job.pb.h"
#include "lib/wire/pmi.pb.h"

namespace beo {

// Adds them to the placement as its next ranks, each on the node whose slots are least busy.
// `ended` are the ranks that no longer count. Throws, changing nothing, if they cannot be placed.
void place_spawn(wire::Placement& placement, const wire::Spawn& spawn, int parents_node,
                 const std::set<uint32_t>& ended);

// The place of such a child: on all the CPUs and GPUs that its job has on the node.
[[nodiscard]] wire::RankPlace spawned_place(const wire::NodePlace& node, uint32_t rank);

}  // namespace beo

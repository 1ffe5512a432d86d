// Within one node: which slots a job holds, and which CPUs each rank is bound to.
#pragma once

#include <vector>

#include "lib/schedule/node_view.h"
#include "lib/wire/job.pb.h"

namespace beo {

// Gives the ranks of `place` their GPUs and free slots. A rank's cores are idle, in one NUMA node,
// near its GPU and fast, in that order of weight. Ranks are bound only if each gets cores of its
// own.
void assign_cores(wire::NodePlace& place, const NodeView& node, const wire::Demand& demand);

// The slots that hold the CPUs which `line` names for its first `ranks` ranks. Throws if the node
// has no such CPU.
[[nodiscard]] std::vector<uint32_t> slots_named_by(const wire::LayoutLine& line, int ranks,
                                                   const NodeView& node);

// Binds as the user's machinefile says. Ranks past the end of its list stay unbound, as in Hydra.
void assign_named_cores(wire::NodePlace& place, const NodeView& node, const wire::LayoutLine& line);

}  // namespace beo

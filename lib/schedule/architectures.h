// One job never mixes CPU architectures: it has one program, and MPICH assumes one data layout.
#pragma once

#include "lib/schedule/eligible.h"

namespace beo {

void refuse_mixed_architectures(const NodeViews& nodes);

// Keeps the nodes that are like the first one that is not drained, which is usually the head, and
// returns the others. If they `were_named` by the user, a mixture is refused instead.
[[nodiscard]] NodeViews keep_one_architecture(NodeViews& nodes, bool were_named);

}  // namespace beo

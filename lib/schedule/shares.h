// Keeps a job off the nodes on which a share that it needs is bad.
#pragma once

#include <optional>
#include <span>

#include "lib/base/error.h"
#include "lib/schedule/eligible.h"
#include "lib/schedule/node_view.h"

namespace beo {

// What keeps the job off this node, if anything does.
[[nodiscard]] const wire::ShareVerdict* share_in_the_way(const NodeView& node,
                                                         const wire::Demand& demand);

// A flaw that every machine but the head has, such as a read-only export, may well be meant, and
// leaves no better node. Marks those as tolerated.
void tolerate_common_flaws(std::span<NodeView> nodes);

// One for each cause, with its nodes folded.
[[nodiscard]] std::vector<Error> share_troubles(const NodeViews& nodes, const wire::Demand& demand);

// Says which of `candidates` were left out, and which flaws the placement puts up with.
void warn_of_shares(wire::Placement& placement, const NodeViews& candidates,
                    const wire::Demand& demand);

}  // namespace beo

// Which nodes a job may use, and the parts of a decision that both ways of placing share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/schedule/node_view.h"
#include "lib/schedule/place.h"
#include "lib/wire/job.pb.h"

namespace beo {

using NodeViews = std::vector<const NodeView*>;

[[nodiscard]] bool is_usable(const NodeView& node, const wire::Demand& demand);

// In the order in which the user named them, if they did. Never empty.
[[nodiscard]] NodeViews candidates_for(const wire::Demand& demand, std::span<const NodeView> nodes);

// "node[1-2] are down, node3 is drained"; empty if none is either.
[[nodiscard]] std::string why_absent(const NodeViews& nodes, const wire::Demand& demand);

// Too few of `nodes` are usable. A share does not mend itself, so for that a new job is refused.
[[nodiscard]] Wait wait_for_nodes(const NodeViews& nodes, const wire::Demand& demand,
                                  bool has_waited);

[[nodiscard]] std::vector<std::string> names_of(const NodeViews& nodes);

// Throws past the limit of ranks on one node.
void check_crowding(const NodeView& node, int ranks);

// One job never mixes CPU architectures: it has one program, and MPICH assumes one data layout.
void refuse_mixed_architectures(const NodeViews& nodes);

// Keeps the nodes that are like the first one that is not drained, which is usually the head, and
// returns the others. If they `were_named` by the user, a mixture is refused instead.
[[nodiscard]] NodeViews keep_one_architecture(NodeViews& nodes, bool were_named);

// Keeps a job off the nodes on which a share that it needs is bad.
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

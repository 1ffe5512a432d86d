// Which nodes a job may use, and the parts of a decision that both ways of placing share.
#pragma once

#include <span>
#include <string>
#include <vector>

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

}  // namespace beo

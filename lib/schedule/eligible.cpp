#include "lib/schedule/eligible.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/hosts/by_cause.h"
#include "lib/hosts/hostlist.h"
#include "lib/schedule/node_finder.h"
#include "lib/schedule/place.h"
#include "lib/schedule/shares.h"

namespace beo {

bool is_usable(const NodeView& node, const wire::Demand& demand) {
  return node.linked && !node.needs_upgrade && (!node.drained || demand.takes_no_slot()) &&
         share_in_the_way(node, demand) == nullptr;
}

NodeViews candidates_for(const wire::Demand& demand, std::span<const NodeView> nodes) {
  NodeViews chosen;
  NodeFinder find_node(nodes);
  for (const auto& name : demand.include()) chosen.push_back(&find_node(name));
  if (chosen.empty()) {
    for (const NodeView& node : nodes) chosen.push_back(&node);
  }
  const std::set<std::string> excluded(demand.exclude().begin(), demand.exclude().end());
  std::erase_if(chosen, [&](const NodeView* node) { return excluded.contains(node->name); });
  if (chosen.empty()) throw Error("-x leaves no node to run on", "beoctl nodes");
  return chosen;
}

std::string why_absent(const NodeViews& nodes, const wire::Demand& demand) {
  std::vector<std::string> down;
  std::vector<std::string> drained;
  std::vector<std::string> old;
  for (const NodeView* node : nodes) {
    if (!node->linked) down.push_back(node->name);
    if (node->linked && node->drained && !demand.takes_no_slot()) drained.push_back(node->name);
    if (node->linked && node->needs_upgrade) old.push_back(node->name);
  }
  std::vector<std::string> parts;
  for (const auto& [names, state] : {std::pair(down, "down"), std::pair(drained, "drained"),
                                     std::pair(old, "waiting for `beoctl node upgrade`")}) {
    if (names.empty()) continue;
    parts.push_back(
        fmt::format("{} {} {}", fold_hosts(names), names.size() == 1 ? "is" : "are", state));
  }
  return join(parts, ", ");
}

Wait wait_for_nodes(const NodeViews& nodes, const wire::Demand& demand, bool has_waited) {
  const std::vector<Error> troubles = share_troubles(nodes, demand);
  if (!troubles.empty() && !has_waited) throw as_one(troubles);
  std::string reason = why_absent(nodes, demand);
  for (const Error& error : troubles)
    reason += (reason.empty() ? "" : ", ") + first_line(error.what());
  return {reason};
}

std::vector<std::string> names_of(const NodeViews& nodes) {
  std::vector<std::string> names;
  for (const NodeView* node : nodes) names.push_back(node->name);
  return names;
}

void check_crowding(const NodeView& node, int ranks) {
  if (ranks <= std::max(max_ranks_on_a_node, node.slots)) return;
  throw Error(fmt::format("that would put {} ranks on {}, which has {}; the limit is {}", ranks,
                          node.name, count_of(node.slots, "slot"), max_ranks_on_a_node),
              "ask for fewer ranks");
}

}  // namespace beo

#include "lib/schedule/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/hosts/hostlist.h"
#include "lib/schedule/cores.h"
#include "lib/schedule/eligible.h"
#include "lib/schedule/node_view.h"
#include "lib/schedule/resources.h"

namespace beo {
namespace {

// Leaves out the lines at the end that get no rank.
wire::Placement number_ranks(const wire::Demand& demand) {
  wire::Placement placement;
  uint64_t listed = 0;
  for (const auto& line : demand.layout()) listed += line.ranks();
  if (demand.ranks() == 0 && listed > max_ranks) {
    throw Error(fmt::format("the machinefile lists {} ranks; the limit is {}", listed, max_ranks));
  }
  placement.set_ranks(demand.ranks() != 0 ? demand.ranks() : listed);
  for (uint32_t rank = 0, turn = 0; rank < placement.ranks(); ++turn) {
    const int index = static_cast<int>(turn % demand.layout_size());
    const auto& line = demand.layout(index);
    const uint32_t count = std::min(line.ranks(), placement.ranks() - rank);
    if (index == placement.nodes_size()) {
      auto& added = *placement.add_nodes();
      added.set_node(line.node());
      added.set_machinefile_count(count);
    }
    for (uint32_t i = 0; i < count; ++i) {
      placement.mutable_nodes(index)->add_ranks()->set_rank(rank++);
    }
  }
  return placement;
}

bool has_room(const NodeView& node, const wire::LayoutLine& line, int ranks, int cores_per_rank) {
  if (line.bindings().empty()) return node.free() >= std::min(node.slots, ranks * cores_per_rank);
  return std::ranges::includes(node.free_slots, slots_named_by(line, ranks, node));
}

}  // namespace

Decision place_by_layout(const wire::Demand& demand, std::span<const NodeView> nodes,
                         bool has_waited) {
  wire::Placement placement = number_ranks(demand);
  const int cores_per_rank = std::max<int>(1, demand.cores_per_rank());
  NodeViews used;
  std::vector<std::string> full;
  std::vector<std::string> crowded;
  std::string lack;
  NodeFinder find_node(nodes);
  for (int i = 0; i < placement.nodes_size(); ++i) {
    const auto& line = demand.layout(i);
    const NodeView& node = *used.emplace_back(&find_node(line.node()));
    const int ranks = placement.nodes(i).ranks_size();
    check_crowding(node, ranks);
    if (line.max_ranks() != 0 && static_cast<uint32_t>(ranks) > line.max_ranks()) {
      throw Error(fmt::format("that would put {} ranks on {}, and the machinefile allows {}", ranks,
                              node.name, line.max_ranks()),
                  "ask for fewer ranks, or raise max_slots");
    }
    const Room room = resource_room(node, demand);
    if (ranks > room.total && !has_waited) throw lack_of_resources(demand, ranks, {&node});
    if (ranks > room.free) lack = wait_for_resources(demand, ranks, {&node}) + ", on " + node.name;
    if (!has_room(node, line, ranks, cores_per_rank)) full.push_back(node.name);
    if (ranks * cores_per_rank > node.slots) crowded.push_back(node.name);
  }
  refuse_mixed_architectures(used);
  if (!std::ranges::all_of(used, [&](const NodeView* it) { return is_usable(*it, demand); }))
    return wait_for_nodes(used, demand, has_waited);
  if (!lack.empty()) return Wait{lack, names_of(used)};
  if (!full.empty() && !demand.oversubscribe()) {
    return Wait{"waiting for free slots on " + fold_hosts(full), names_of(used), true};
  }

  for (int i = 0; i < placement.nodes_size(); ++i) {
    if (demand.layout(i).bindings().empty() || demand.unbound()) {
      assign_cores(*placement.mutable_nodes(i), *used[i], demand);
    } else {
      assign_resources(*placement.mutable_nodes(i), *used[i], demand);
      assign_named_cores(*placement.mutable_nodes(i), *used[i], demand.layout(i));
    }
  }
  if (!crowded.empty() && !demand.oversubscribe()) {
    placement.add_warnings(
        fmt::format("more ranks than slots on {}: oversubscribed, so ranks will share cores",
                    fold_hosts(crowded)));
  }
  warn_of_shares(placement, used, demand);
  return placement;
}

}  // namespace beo

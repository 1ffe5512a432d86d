#include "lib/schedule/place.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"
#include "lib/schedule/cores.h"
#include "lib/schedule/distribute.h"
#include "lib/schedule/eligible.h"
#include "lib/schedule/layout.h"
#include "lib/schedule/resources.h"

namespace beo {
namespace {

int cores_per_rank(const wire::Demand& demand) { return std::max<int>(1, demand.cores_per_rank()); }

void check_numbers(const wire::Demand& demand) {
  const uint64_t by_nodes = uint64_t{demand.nodes()} * demand.ranks_per_node();
  if (std::max({demand.ranks(), demand.nodes(), demand.ranks_per_node()}) > max_ranks ||
      (demand.ranks() == 0 && by_nodes > max_ranks)) {
    throw Error(fmt::format("a job can have at most {} ranks", max_ranks));
  }
  if (demand.ranks() != 0 && demand.ranks() < demand.nodes()) {
    throw Error(fmt::format("{} cannot be spread over {} nodes", count_of(demand.ranks(), "rank"),
                            demand.nodes()));
  }
  if (by_nodes != 0 && demand.ranks() > by_nodes) {
    throw Error(fmt::format("{} ranks do not fit on {} at {} a node", demand.ranks(),
                            count_of(demand.nodes(), "node"), demand.ranks_per_node()));
  }
}

// 0 if any number will do.
int nodes_needed(const wire::Demand& demand) {
  if (demand.nodes() != 0 || demand.ranks_per_node() == 0) return static_cast<int>(demand.nodes());
  return static_cast<int>((demand.ranks() + demand.ranks_per_node() - 1) / demand.ranks_per_node());
}

NodeViews without_small(NodeViews nodes, const wire::Demand& demand) {
  std::erase_if(nodes, [&](const NodeView* node) {
    return node->slots < cores_per_rank(demand) && node->linked;
  });
  return nodes;
}

NodeViews large_enough(NodeViews nodes, const wire::Demand& demand) {
  const int largest = (*std::ranges::max_element(nodes, {}, &NodeView::slots))->slots;
  const int cores = cores_per_rank(demand);
  nodes = without_small(std::move(nodes), demand);
  if (nodes.empty()) {
    throw Error(
        fmt::format("no node has {} slots for one rank; the largest has {}", cores, largest),
        fmt::format("use -c {} or less", largest));
  }
  if (std::cmp_greater(nodes_needed(demand), nodes.size())) {
    throw Error(fmt::format("the job needs {} nodes and can use only {}: {}", nodes_needed(demand),
                            nodes.size(), fold_hosts(names_of(nodes))),
                "ask for fewer, or add nodes with: beoctl node add HOSTS");
  }
  return nodes;
}

std::vector<Room> rooms_of(const NodeViews& nodes, const wire::Demand& demand) {
  const int cores = cores_per_rank(demand);
  std::vector<Room> rooms;
  for (const NodeView* node : nodes) {
    float busy = 0;
    for (const uint32_t slot : node->free_slots) busy += node->busy(slot);
    const Room other = resource_room(*node, demand);
    rooms.push_back({std::min(node->free() / cores, other.free),
                     std::min(node->slots / cores, other.total),
                     busy / static_cast<float>(std::max(1, node->free()))});
  }
  return rooms;
}

Shape shape_of(const wire::Demand& demand, std::vector<Room> rooms) {
  Shape shape{static_cast<int>(demand.ranks()), nodes_needed(demand),
              static_cast<int>(demand.ranks_per_node()), !demand.include().empty()};
  if (shape.ranks != 0) return shape;
  if (shape.per_node != 0) {
    if (shape.nodes == 0) shape.nodes = static_cast<int>(rooms.size());
    shape.ranks = static_cast<int>(
        std::min<int64_t>(int64_t{shape.nodes} * shape.per_node, int64_t{max_ranks} + 1));
    return shape;
  }
  // Every slot, of all nodes or of the largest that are idle.
  std::ranges::sort(
      rooms, {}, [](const Room& room) { return std::pair(room.free < room.total, -room.total); });
  if (shape.nodes != 0) rooms.resize(shape.nodes);
  for (const Room& room : rooms) shape.ranks += room.total;
  return shape;
}

wire::Placement build(const wire::Demand& demand, const NodeViews& nodes,
                      const std::vector<int>& counts) {
  // Hydra crashes when its description of who is where grows long; equal neighbours keep it short.
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return counts[index]; });

  wire::Placement placement;
  uint32_t rank = 0;
  for (const size_t index : order) {
    if (counts[index] == 0) break;
    check_crowding(*nodes[index], counts[index]);
    wire::NodePlace& place = *placement.add_nodes();
    place.set_node(nodes[index]->name);
    place.set_machinefile_count(counts[index]);
    for (int i = 0; i < counts[index]; ++i) place.add_ranks()->set_rank(rank++);
    if (demand.takes_no_slot()) continue;
    assign_cores(place, *nodes[index], demand);
  }
  placement.set_ranks(rank);
  return placement;
}

Wait wait_for_slots(const wire::Demand& demand, const Shape& shape, const NodeViews& nodes) {
  int free = 0;
  int total = 0;
  for (const NodeView* node : nodes) {
    free += node->free();
    total += node->slots;
  }
  const int64_t wanted = std::min<int64_t>(int64_t{shape.ranks} * cores_per_rank(demand), total);
  std::string reason = "waiting for " + count_of(wanted, "slot");
  if (shape.nodes != 0) reason += " on " + count_of(shape.nodes, "node");
  if (cores_per_rank(demand) > 1) reason += fmt::format(" in groups of {}", cores_per_rank(demand));
  reason += fmt::format("; {} of {} {} free", free, total, free == 1 ? "is" : "are");
  if (!demand.include().empty()) reason += " on " + fold_hosts(names_of(nodes));
  return {reason, names_of(nodes), true};
}

std::vector<Room> emptied(std::vector<Room> rooms) {
  for (Room& room : rooms) room.free = room.total;
  return rooms;
}

std::vector<Room> resource_rooms(const NodeViews& nodes, const wire::Demand& demand) {
  std::vector<Room> rooms;
  for (const NodeView* node : nodes) rooms.push_back(resource_room(*node, demand));
  return rooms;
}

// The smallest job that would meet the demand.
Shape least_shape(const wire::Demand& demand) {
  Shape least{static_cast<int>(demand.ranks()), nodes_needed(demand),
              static_cast<int>(demand.ranks_per_node())};
  if (least.per_node != 0) least.nodes = std::max(1, least.nodes);
  if (least.ranks == 0) least.ranks = std::max(1, least.nodes) * std::max(1, least.per_node);
  return least;
}

// Those that have the GPUs and memory for the fewest ranks that the job may put on a node.
NodeViews equipped(NodeViews nodes, const wire::Demand& demand) {
  if (!needs_resources(demand)) return nodes;
  const int fewest = demand.ranks() == 0 ? std::max<int>(1, demand.ranks_per_node()) : 1;
  std::erase_if(nodes,
                [&](const NodeView* node) { return resource_room(*node, demand).total < fewest; });
  return nodes;
}

// Whether their GPUs and memory would do, if all were free.
bool could_hold(const NodeViews& nodes, const wire::Demand& demand) {
  if (!needs_resources(demand)) return true;
  const Shape least = least_shape(demand);
  return std::cmp_less_equal(std::max(1, least.nodes), nodes.size()) &&
         fit(least, emptied(resource_rooms(nodes, demand)));
}

// Whether each node has room for its count now, or else is idle. Throws if a count is too high.
bool can_overfill(const NodeViews& nodes, const std::vector<Room>& rooms,
                  const std::vector<int>& counts) {
  bool are_ready = true;
  for (size_t i = 0; i < nodes.size(); ++i) {
    check_crowding(*nodes[i], counts[i]);
    are_ready = are_ready && rooms[i].free >= std::min(counts[i], rooms[i].total);
  }
  return are_ready;
}

// For a job that does not fit in what is free. It may share cores, but no GPU and no memory, so
// those decide the counts.
Decision place_by_resources(const wire::Demand& demand, const Shape& shape, const NodeViews& nodes,
                            const std::vector<Room>& rooms) {
  const auto counts = fit(shape, resource_rooms(nodes, demand));
  if (!counts) return Wait{wait_for_resources(demand, shape.ranks, nodes), names_of(nodes)};
  const bool must_wait = !can_overfill(nodes, rooms, *counts) || fit(shape, emptied(rooms));
  if (must_wait && !demand.oversubscribe()) return wait_for_slots(demand, shape, nodes);
  wire::Placement placement = build(demand, nodes, *counts);
  if (!demand.oversubscribe())
    placement.add_warnings("more ranks than slots: oversubscribed, so ranks will share cores");
  return placement;
}

// The job does not fit in what is free. It waits, unless it was told to start at once or would not
// fit in an idle cluster either. Then it takes whole nodes, as soon as they are idle.
Decision place_without_room(const wire::Demand& demand, const Shape& shape, const NodeViews& nodes,
                            const std::vector<Room>& rooms) {
  if (needs_resources(demand)) return place_by_resources(demand, shape, nodes, rooms);
  if (demand.oversubscribe() || demand.takes_no_slot()) {
    return build(demand, nodes, overfill(shape, rooms));
  }
  const std::vector<Room> idle = emptied(rooms);
  if (fit(shape, idle)) return wait_for_slots(demand, shape, nodes);

  const std::vector<int> counts = overfill(shape, idle);
  if (!can_overfill(nodes, rooms, counts)) return wait_for_slots(demand, shape, nodes);
  int slots = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (counts[i] > 0) slots += nodes[i]->slots;
  }
  wire::Placement placement = build(demand, nodes, counts);
  const int cores = cores_per_rank(demand);
  placement.add_warnings(fmt::format(
      "{}{} on {}: oversubscribed, so ranks will share cores", count_of(shape.ranks, "rank"),
      cores > 1 ? fmt::format(" of {} cores", cores) : "", count_of(slots, "slot")));
  return placement;
}

wire::Placement one_on_each(const NodeViews& nodes) {
  wire::Placement placement;
  for (const NodeView* node : nodes) {
    wire::NodePlace& place = *placement.add_nodes();
    place.set_node(node->name);
    place.set_machinefile_count(1);
    place.add_ranks()->set_rank(placement.ranks());
    placement.set_ranks(placement.ranks() + 1);
  }
  return placement;
}

}  // namespace

Decision place(const wire::Demand& demand, std::span<const NodeView> nodes, bool has_waited) {
  check_numbers(demand);
  if (!demand.layout().empty()) return place_by_layout(demand, nodes, has_waited);

  const NodeViews allowed = candidates_for(demand, nodes);
  if (demand.everywhere()) return one_on_each(allowed);
  const auto lack_among = [&](const NodeViews& some) {
    return lack_of_resources(demand, least_shape(demand).ranks, some);
  };
  NodeViews alike = equipped(allowed, demand);
  const bool are_enough = could_hold(alike, demand);
  const NodeViews foreign =
      are_enough ? keep_one_architecture(alike, !demand.include().empty()) : NodeViews();
  // A driver may be away for a moment, which is no reason to end a job that waits.
  if (has_waited && needs_resources(demand) && !could_hold(without_small(alike, demand), demand))
    return Wait{first_line(lack_among(allowed).what())};
  if (!are_enough) throw lack_among(allowed);
  const NodeViews candidates = large_enough(std::move(alike), demand);
  if (!could_hold(candidates, demand)) throw lack_among(candidates);
  NodeViews usable = candidates;
  const std::string absent = why_absent(usable, demand);
  NodeViews awaited;
  if (has_waited)
    std::ranges::copy_if(usable, std::back_inserter(awaited), &NodeView::expected_back);
  std::erase_if(usable, [&](const NodeView* node) { return !is_usable(*node, demand); });
  if (usable.empty() || std::cmp_greater(nodes_needed(demand), usable.size()) ||
      !could_hold(usable, demand))
    return wait_for_nodes(candidates, demand, has_waited);

  const std::vector<Room> rooms = rooms_of(usable, demand);
  const Shape shape = shape_of(demand, rooms);
  if (std::cmp_greater(shape.ranks, max_ranks)) {
    throw Error(fmt::format("a job can have at most {} ranks", max_ranks));
  }
  const auto counts = fit(shape, rooms);
  if (!awaited.empty() && (!counts || demand.ranks() == 0 || !demand.include().empty()))
    return Wait{why_absent(awaited, demand), names_of(usable)};
  Decision decision =
      counts ? build(demand, usable, *counts) : place_without_room(demand, shape, usable, rooms);
  auto* const placement = std::get_if<wire::Placement>(&decision);
  if (placement == nullptr) return decision;
  if (!demand.include().empty() && !absent.empty()) {
    placement->add_warnings(absent + ", and left out");
  }
  if (!foreign.empty() && (demand.ranks() == 0 || !placement->warnings().empty())) {
    placement->add_warnings(fold_hosts(names_of(foreign)) + " left out: this job runs on " +
                            usable[0]->architecture + " nodes; to choose others, use -w");
  }
  warn_of_shares(*placement, candidates, demand);
  return decision;
}

}  // namespace beo

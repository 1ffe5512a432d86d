#include "lib/mpi/hydra_order.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/error.h"

namespace beo::hydra {
namespace {

bool is_describable(const wire::Placement& placement) {
  constexpr size_t room = 1024;
  const auto& nodes = placement.nodes();
  std::string mapping = "(vector)";
  for (int first = 0, end = 0; first < nodes.size(); first = end) {
    const uint32_t count = nodes[first].machinefile_count();
    while (end < nodes.size() && nodes[end].machinefile_count() == count) ++end;
    mapping += fmt::format(",({},{},{})", first, end - first, count);
  }
  return mapping.size() < room;
}

}  // namespace

void make_describable(wire::Placement& placement) {
  if (is_describable(placement)) return;
  wire::Placement sorted = placement;
  auto& nodes = *sorted.mutable_nodes();
  const bool goes_round = std::ranges::any_of(nodes, [](const wire::NodePlace& it) {
    return std::cmp_not_equal(it.ranks_size(), it.machinefile_count());
  });
  const uint32_t first = nodes[0].machinefile_count();
  std::stable_sort(nodes.pointer_begin(), nodes.pointer_end(),
                   [&](const wire::NodePlace* a, const wire::NodePlace* b) {
                     return std::pair(a->machinefile_count() == first, a->machinefile_count()) >
                            std::pair(b->machinefile_count() == first, b->machinefile_count());
                   });
  if (goes_round || !is_describable(sorted)) {
    throw Error("MPICH's mpirun would crash on so many nodes whose counts of ranks differ",
                goes_round ? "sort the machinefile by its counts"
                           : "give more nodes the same count, for instance with -ppn");
  }
  uint32_t next = 0;
  for (wire::NodePlace& place : nodes) {
    for (wire::RankPlace& rank : *place.mutable_ranks()) rank.set_rank(next++);
  }
  placement = std::move(sorted);
  placement.add_warnings(
      "MPICH's mpirun would crash on this order of nodes, so those with equal counts were put "
      "together; `beoctl show` tells where each rank ran");
}

}  // namespace beo::hydra

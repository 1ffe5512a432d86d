#include "lib/schedule/cores.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lib/base/error.h"

namespace beo {
namespace {

uint32_t core_of(uint32_t cpu, const NodeView& node) {
  const auto& cores = node.topology->cores();
  for (int core = 0; core < cores.size(); ++core) {
    if (std::ranges::count(cores[core].cpus(), cpu) > 0) return core;
  }
  throw Error(
      fmt::format("the machinefile binds to CPU {}, which {} does not have", cpu, node.name),
      "beoctl topo " + node.name);
}

}  // namespace

void assign_cores(wire::NodePlace& place, const NodeView& node, int cores_per_rank, bool bind) {
  const auto cores = static_cast<uint32_t>(node.topology->cores_size());
  const size_t wanted = static_cast<size_t>(place.ranks_size()) * cores_per_rank;
  std::vector<uint32_t> slots = node.free_slots;
  std::ranges::stable_sort(
      slots, {}, [&](uint32_t slot) { return std::pair(slot >= cores, node.busy(slot) > 0.5F); });
  slots.resize(std::min(wanted, slots.size()));
  std::ranges::sort(slots);
  place.mutable_slots()->Assign(slots.begin(), slots.end());

  if (!bind || node.practice || slots.size() < wanted || slots.back() >= cores) return;
  for (size_t i = 0; i < slots.size(); ++i) {
    place.mutable_ranks(static_cast<int>(i / cores_per_rank))
        ->mutable_cpus()
        ->MergeFrom(node.topology->cores(static_cast<int>(slots[i])).cpus());
  }
}

std::vector<uint32_t> slots_named_by(const wire::LayoutLine& line, int ranks,
                                     const NodeView& node) {
  std::set<uint32_t> slots;
  for (int rank = 0; rank < std::min(ranks, line.bindings_size()); ++rank) {
    for (const uint32_t cpu : line.bindings(rank).cpus()) {
      const uint32_t core = core_of(cpu, node);
      if (core < static_cast<uint32_t>(node.slots)) slots.insert(core);
    }
  }
  return {slots.begin(), slots.end()};
}

void assign_named_cores(wire::NodePlace& place, const NodeView& node,
                        const wire::LayoutLine& line) {
  const auto named = slots_named_by(line, place.ranks_size(), node);
  int unbound = place.ranks_size() - line.bindings_size();
  for (const uint32_t slot : node.free_slots) {
    if (std::ranges::binary_search(named, slot) || unbound-- > 0) place.add_slots(slot);
  }
  for (int rank = 0; rank < std::min(place.ranks_size(), line.bindings_size()); ++rank) {
    *place.mutable_ranks(rank)->mutable_cpus() = line.bindings(rank).cpus();
  }
}

}  // namespace beo

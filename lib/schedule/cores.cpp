#include "lib/schedule/cores.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/error.h"
#include "lib/schedule/resources.h"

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

std::optional<uint32_t> numa_node_near(const wire::RankPlace& rank, const NodeView& node) {
  if (rank.gpus().empty()) return std::nullopt;
  return std::ranges::find(node.gpus, rank.gpus(0), &GpuView::uuid)->numa_node;
}

// Takes one rank's out of `free`.
std::vector<uint32_t> take_cores(std::vector<uint32_t>& free, size_t count, const NodeView& node,
                                 std::optional<uint32_t> near) {
  const auto& cores = node.topology->cores();
  const auto is_core = [&](uint32_t slot) { return std::cmp_less(slot, cores.size()); };
  const auto is_good = [&](uint32_t slot) { return is_core(slot) && node.busy(slot) <= 0.5F; };
  const auto core = [&](uint32_t slot) -> const wire::Core& {
    return is_core(slot) ? cores[static_cast<int>(slot)] : wire::Core::default_instance();
  };
  std::map<uint32_t, size_t> good_in;
  for (const uint32_t slot : free) good_in[core(slot).numa_node()] += is_good(slot) ? 1 : 0;
  const auto cost = [&](uint32_t slot) {
    const uint32_t numa = core(slot).numa_node();
    return std::tuple(!is_core(slot), !is_good(slot), good_in[numa] < count, numa != near,
                      core(slot).kind(), slot);
  };
  const uint32_t home = free.empty() ? 0 : core(std::ranges::min(free, {}, cost)).numa_node();
  const auto end = free.begin() + static_cast<ptrdiff_t>(std::min(count, free.size()));
  std::ranges::partial_sort(free, end, {}, [&](uint32_t slot) {
    return std::tuple(!is_good(slot), core(slot).numa_node() != home, cost(slot));
  });
  std::vector<uint32_t> taken(free.begin(), end);
  free.erase(free.begin(), end);
  std::ranges::sort(taken);
  return taken;
}

}  // namespace

void assign_cores(wire::NodePlace& place, const NodeView& node, const wire::Demand& demand) {
  assign_resources(place, node, demand);
  const size_t count = std::max(1U, demand.cores_per_rank());
  std::vector<uint32_t> free = node.free_slots;
  bool binds = !demand.unbound() && !node.practice;
  for (wire::RankPlace& rank : *place.mutable_ranks()) {
    const auto slots = take_cores(free, count, node, numa_node_near(rank, node));
    place.mutable_slots()->Add(slots.begin(), slots.end());
    binds =
        binds && slots.size() == count && std::cmp_less(slots.back(), node.topology->cores_size());
    for (size_t i = 0; binds && i < count; ++i)
      rank.mutable_cpus()->MergeFrom(node.topology->cores(static_cast<int>(slots[i])).cpus());
  }
  std::ranges::sort(*place.mutable_slots());
  if (binds) return;
  for (wire::RankPlace& rank : *place.mutable_ranks()) rank.clear_cpus();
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

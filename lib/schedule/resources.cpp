#include "lib/schedule/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/hosts/hostlist.h"
#include "lib/schedule/node_view.h"
#include "lib/schedule/place.h"
#include "lib/wire/job_facts.h"

namespace beo {
namespace {

constexpr size_t most_kinds_listed = 6;

int ranks_within(uint64_t gpus, uint64_t memory, const wire::Demand& demand) {
  uint64_t ranks = gpus < demand.gpus_per_node() ? 0 : max_ranks;
  if (demand.gpus_per_rank() != 0) ranks = std::min(ranks, gpus / demand.gpus_per_rank());
  if (demand.memory_per_rank() != 0) ranks = std::min(ranks, memory / demand.memory_per_rank());
  return static_cast<int>(ranks);
}

std::string amounts(const wire::Demand& demand, int64_t gpus, uint64_t memory) {
  std::vector<std::string> parts;
  if (wire::wants_gpus(demand)) parts.push_back(gpus == 0 ? "no GPU" : count_of(gpus, "GPU"));
  if (demand.memory_per_rank() != 0) parts.push_back(format_size(memory) + " of memory");
  return join(parts, " and ");
}

// "1 GPU and 4.0G of memory".
std::string resources_of(const wire::Demand& demand, int ranks) {
  if (demand.gpus_per_node() == 0)
    return amounts(demand, int64_t{demand.gpus_per_rank()} * ranks,
                   demand.memory_per_rank() * ranks);
  const uint64_t memory = demand.memory_per_rank() * ranks;
  return count_of(demand.gpus_per_node(), "GPU") + " a node" +
         (memory == 0 ? "" : " and " + format_size(memory) + " of memory");
}

void mark_gpus(NodeView& node, const wire::NodePlace& place, GpuView::State state) {
  for (GpuView& gpu : node.gpus) {
    if (std::ranges::count(place.gpus(), gpu.uuid) > 0) gpu.state = state;
  }
}

}  // namespace

bool needs_resources(const wire::Demand& demand) {
  return wire::wants_gpus(demand) || demand.memory_per_rank() != 0;
}

Room resource_room(const NodeView& node, const wire::Demand& demand) {
  return {ranks_within(node.count_gpus(GpuView::free), node.free_memory, demand),
          ranks_within(node.gpus.size(), node.memory, demand)};
}

Error lack_of_resources(const wire::Demand& demand, int ranks, const NodeViews& nodes) {
  std::map<std::string, std::vector<std::string>> by_stock;
  for (const NodeView* node : nodes)
    by_stock[amounts(demand, std::ssize(node->gpus), node->memory)].push_back(node->name);
  std::string text = fmt::format(
      "there is no room for {} with {}{}", count_of(ranks, "rank"), resources_of(demand, 1),
      ranks == 1 || (demand.gpus_per_node() != 0 && demand.memory_per_rank() == 0) ? "" : " each");
  if (demand.ranks_per_node() != 0) text += fmt::format(", at {} a node", demand.ranks_per_node());
  size_t listed = 0;
  for (const auto& [stock, names] : by_stock) {
    if (++listed > most_kinds_listed) break;
    text += fmt::format("\n{} {} {}", fold_hosts(names), names.size() == 1 ? "has" : "each have",
                        stock);
  }
  const bool has_gpus =
      std::ranges::any_of(nodes, [](const NodeView* it) { return !it->gpus.empty(); });
  return Error(text, wire::wants_gpus(demand) && !has_gpus
                         ? "if a card is missing here, see why with: beoctl doctor"
                         : "ask for less; `beoctl nodes` shows what there is");
}

std::string wait_for_resources(const wire::Demand& demand, int ranks, const NodeViews& nodes) {
  int gpus = 0;
  uint64_t memory = 0;
  std::vector<std::string> intruded;
  std::vector<std::string> hung;
  for (const NodeView* node : nodes) {
    gpus += node->count_gpus(GpuView::free);
    memory += node->free_memory;
    if (wire::wants_gpus(demand) && node->count_gpus(GpuView::foreign) > 0)
      intruded.push_back(node->name);
    if (wire::wants_gpus(demand) && node->count_gpus(GpuView::hung) > 0) hung.push_back(node->name);
  }
  std::string text = fmt::format(
      "waiting for {}; {} {} free", resources_of(demand, ranks), amounts(demand, gpus, memory),
      wire::wants_gpus(demand) && (gpus > 1 || demand.memory_per_rank() != 0) ? "are" : "is");
  if (std::cmp_greater_equal(gpus, demand.gpus_per_rank() * ranks + demand.gpus_per_node()) &&
      memory >= demand.memory_per_rank() * ranks)
    text += ", but not together where its ranks need them";
  if (!hung.empty()) text += "; the driver hangs on " + fold_hosts(hung);
  if (!intruded.empty())
    text += "; on " + fold_hosts(intruded) + ", a process that was not given a GPU is using one";
  return text;
}

void assign_resources(wire::NodePlace& place, const NodeView& node, const wire::Demand& demand) {
  place.set_memory_bytes(demand.memory_per_rank() * place.ranks_size());
  const int per_rank = static_cast<int>(demand.gpus_per_rank());
  const int wanted = per_rank * place.ranks_size() + static_cast<int>(demand.gpus_per_node());
  for (const GpuView& gpu : node.gpus) {
    if (gpu.state != GpuView::free || place.gpus_size() == wanted) continue;
    if (per_rank != 0) place.mutable_ranks(place.gpus_size() / per_rank)->add_gpus(gpu.uuid);
    place.add_gpus(gpu.uuid);
  }
}

void occupy(std::span<NodeView> nodes, const wire::Placement& placement) {
  NodeFinder finder(nodes);
  for (const auto& place : placement.nodes()) {
    const auto index = finder.index_of(place.node());
    if (!index) continue;
    NodeView* const node = &nodes[*index];
    std::erase_if(node->free_slots,
                  [&](uint32_t slot) { return std::ranges::binary_search(place.slots(), slot); });
    node->free_memory -= std::min(node->free_memory, place.memory_bytes());
    mark_gpus(*node, place, GpuView::taken);
  }
}

void vacate(std::span<NodeView> nodes, const wire::Placement& placement) {
  NodeFinder finder(nodes);
  for (const auto& place : placement.nodes()) {
    const auto index = finder.index_of(place.node());
    if (!index) continue;
    NodeView* const node = &nodes[*index];
    std::vector<uint32_t> slots;
    std::ranges::set_union(node->free_slots, place.slots(), std::back_inserter(slots));
    node->free_slots = std::move(slots);
    node->free_memory = std::min(node->memory, node->free_memory + place.memory_bytes());
    mark_gpus(*node, place, GpuView::free);
  }
}

}  // namespace beo

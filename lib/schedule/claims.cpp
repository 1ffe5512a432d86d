#include "lib/schedule/claims.h"

#include <algorithm>
#include <ranges>

#include "lib/schedule/node_view.h"
#include "lib/schedule/resources.h"

namespace beo {
namespace {

// Each takes several placements, and a queue may be long.
constexpr int most_forecasts = 4;

std::vector<NodeView> without(std::span<const NodeView> nodes, std::span<const Tenant> gone) {
  std::vector<NodeView> later(nodes.begin(), nodes.end());
  for (const Tenant& tenant : gone) vacate(later, *tenant.placement);
  return later;
}

// The most ranks that the job could put on one node.
int64_t most_ranks_of(const wire::Demand& demand, const NodeView& node) {
  int64_t ranks = resource_room(node, demand).total;
  if (demand.ranks() != 0) ranks = std::min<int64_t>(ranks, demand.ranks());
  if (demand.ranks_per_node() != 0 && demand.layout().empty())
    ranks = std::min<int64_t>(ranks, demand.ranks_per_node());
  return ranks;
}

// A machinefile may name the very cores.
bool names_cores(const wire::Demand& demand) {
  return std::ranges::any_of(demand.layout(),
                             [](const auto& it) { return !it.bindings().empty(); });
}

}  // namespace

void Claims::add(uint64_t job, const wire::Demand& demand, const Wait& wait,
                 std::span<const NodeView> nodes, std::span<const Tenant> tenants) {
  const auto is_claimed = [&](const std::string& name) { return claims_.contains(name); };
  if (std::ranges::all_of(wait.wanted, is_claimed)) return;
  if (!tenants.empty() && ++forecasts_ <= most_forecasts && add_dated(job, demand, nodes, tenants))
    return;
  // It may start on any of them: when the first time limit is reached, or else at any moment.
  const bool waits_for_tenants =
      !tenants.empty() && forecasts_ > most_forecasts &&
      !std::holds_alternative<Wait>(place(demand, without(nodes, tenants), true));
  const Time from = waits_for_tenants ? tenants[0].ends : Time::min();
  NodeFinder find_node(nodes);
  for (const std::string& name : wait.wanted) {
    const NodeView& node = find_node(name);
    const int64_t ranks = most_ranks_of(demand, node);
    claims_.try_emplace(
        node.name,
        Claim{job, names_cores(demand) ? node.slots : ranks * std::max(1U, demand.cores_per_rank()),
              ranks * demand.gpus_per_rank() + demand.gpus_per_node(),
              ranks * demand.memory_per_rank(), from});
  }
}

bool Claims::add_dated(uint64_t job, const wire::Demand& demand, std::span<const NodeView> nodes,
                       std::span<const Tenant> tenants) {
  const std::vector<NodeView> present = left_of(nodes, std::nullopt);
  const auto still_waits = [&](size_t gone) {
    return std::holds_alternative<Wait>(place(demand, without(present, tenants.first(gone)), true));
  };
  const auto counts = std::views::iota(size_t{1}, tenants.size() + 1);
  const auto enough = std::ranges::partition_point(counts, still_waits);
  if (enough == counts.end()) return false;

  const std::vector<NodeView> later = without(present, tenants.first(*enough));
  const auto placement = std::get<wire::Placement>(place(demand, later, true));
  NodeFinder at_present(present);
  NodeFinder at_its_start(later);
  for (const wire::NodePlace& needed : placement.nodes()) {
    const NodeView& now = at_present(needed.node());
    const NodeView& then = at_its_start(needed.node());
    const uint64_t freed_memory = then.free_memory - now.free_memory;
    claims_.try_emplace(
        needed.node(),
        Claim{job,
              names_cores(demand) ? now.slots : needed.slots_size() - (then.free() - now.free()),
              needed.gpus_size() - (then.count_gpus(GpuView::free) - now.count_gpus(GpuView::free)),
              needed.memory_bytes() - std::min(needed.memory_bytes(), freed_memory),
              tenants[*enough - 1].ends});
  }
  return true;
}

std::vector<NodeView> Claims::left_of(std::span<const NodeView> nodes,
                                      std::optional<Time> ends) const {
  std::vector<NodeView> left(nodes.begin(), nodes.end());
  for (NodeView& node : left) {
    const auto found = claims_.find(node.name);
    if (found == claims_.end() || (ends && *ends <= found->second.from)) continue;
    Claim claim = found->second;
    node.free_slots.resize(node.free() - std::clamp<int64_t>(claim.slots, 0, node.free()));
    node.free_memory -= std::min(node.free_memory, claim.memory);
    for (GpuView& gpu : node.gpus) {
      if (gpu.state == GpuView::free && claim.gpus-- > 0) gpu.state = GpuView::taken;
    }
  }
  return left;
}

std::optional<uint64_t> Claims::first_on(const std::vector<std::string>& nodes) const {
  std::optional<uint64_t> first;
  const auto note = [&](const Claim& claim) {
    first = std::min(first.value_or(claim.job), claim.job);
  };
  if (nodes.empty()) {
    for (const auto& [name, claim] : claims_) note(claim);
  }
  for (const std::string& name : nodes) {
    if (const auto found = claims_.find(name); found != claims_.end()) note(found->second);
  }
  return first;
}

bool Claims::has_gap() const {
  return std::ranges::any_of(claims_, [](const auto& it) { return it.second.from != Time::min(); });
}

}  // namespace beo

#include "daemon/controller/scheduler/pool.h"

#include <algorithm>

#include "lib/schedule/eligible.h"
#include "lib/schedule/node_view.h"
#include "lib/wire/node_facts.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

// Other containers' processes are not listed, but their memory shows. A desktop takes less.
bool is_in_use(const wire::Gpu& gpu) {
  return !gpu.memory_by_pid().empty() || gpu.memory_used_bytes() > gpu.memory_bytes() / 4;
}

std::vector<GpuView> gpu_views(const Node& node, const Holding& holding) {
  std::vector<GpuView> views;
  for (const wire::Gpu& gpu : node.sample.gpus()) {
    GpuView& view = views.emplace_back(GpuView{gpu.uuid(), GpuView::free});
    if (is_in_use(gpu))
      view.state = holding.freed_gpus.contains(gpu.uuid()) ? GpuView::taken : GpuView::foreign;
    if (holding.gpus.contains(gpu.uuid())) view.state = GpuView::taken;
    if (node.sample.gpus_hang()) view.state = GpuView::hung;
    view.numa_node = wire::numa_node_of(gpu, node.record.topology());
  }
  // Until its agent has read them, they are known only by their number.
  if (views.empty()) views.resize(node.record.gpus());
  return views;
}

}  // namespace

void Holding::add(const wire::NodePlace& place) {
  slots.insert(place.slots().begin(), place.slots().end());
  gpus.insert(place.gpus().begin(), place.gpus().end());
  memory += place.memory_bytes();
}

void hold(Holdings& holdings, uint64_t job, const wire::Placement& resources) {
  for (const auto& place : resources.nodes()) {
    Holding& holding = holdings[place.node()];
    holding.add(place);
    if (std::ranges::count(holding.jobs, wire::whole_job(job)) == 0)
      holding.jobs.push_back(wire::whole_job(job));
  }
}

std::vector<NodeView> node_views(const Roster& roster, const wire::Settings& settings,
                                 const Holdings& holdings, Time now) {
  const Holding nothing;
  std::vector<NodeView> views;
  views.reserve(roster.all().size());
  for (const Node* node : roster.all()) {
    NodeView view{node->name(),
                  node->linked,
                  node->record.drained(),
                  node->record.kind() == wire::PRACTICE,
                  node->slots(),
                  {},
                  &node->record.topology(),
                  node->core_busy};
    view.needs_upgrade = node->needs_upgrade;
    view.expected_back =
        !view.drained &&
        (node->linked ? node->needs_upgrade : now - node->heard < Millis(settings.lost_after_ms()));
    view.remote = node->is_remote();
    view.architecture = node->record.architecture();
    for (const auto& [path, verdict] : node->shares) {
      if (wire::is_bad(verdict.state())) view.bad_shares.push_back({&verdict});
    }
    const auto entry = holdings.find(node->name());
    const Holding& held = entry == holdings.end() ? nothing : entry->second;
    view.free_slots.reserve(view.slots);
    for (uint32_t slot = 0; slot < static_cast<uint32_t>(view.slots); ++slot) {
      if (!held.slots.contains(slot)) view.free_slots.push_back(slot);
    }
    view.memory = node->sample.memory_bytes() != 0 ? node->sample.memory_bytes()
                                                   : node->record.topology().memory_bytes();
    view.free_memory = view.memory - std::min(view.memory, held.memory);
    view.gpus = gpu_views(*node, held);
    views.push_back(std::move(view));
  }
  tolerate_common_flaws(views);
  return views;
}

std::vector<NodeView> views_within(std::vector<NodeView> nodes, const wire::Placement& allocation,
                                   Holdings inside) {
  std::vector<NodeView> part;
  NodeFinder finder(nodes);
  for (const wire::NodePlace& place : allocation.nodes()) {
    const auto index = finder.index_of(place.node());
    if (!index) continue;
    NodeView& view = part.emplace_back(nodes[*index]);
    const Holding& held = inside[view.name];
    view.drained = false;
    view.slots = std::max(1, place.slots_size());
    view.free_slots.assign(place.slots().begin(), place.slots().end());
    std::erase_if(view.free_slots, [&](uint32_t slot) { return held.slots.contains(slot); });
    if (place.memory_bytes() != 0) {
      view.memory = place.memory_bytes();
      view.free_memory = view.memory - std::min(view.memory, held.memory);
    }
    std::erase_if(view.gpus, [&](const GpuView& it) {
      return std::ranges::count(place.gpus(), it.uuid) == 0;
    });
    for (GpuView& gpu : view.gpus)
      gpu.state = held.gpus.contains(gpu.uuid) ? GpuView::taken : GpuView::free;
  }
  return part;
}

}  // namespace beo::controller

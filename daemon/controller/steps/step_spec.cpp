#include "daemon/controller/steps/step_spec.h"

#include <algorithm>

#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/steps/worlds.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// Names are no use here: they may not resolve, or lead to 127.0.1.1. These addresses have carried
// a link. The head's own agent connects over loopback, so the head's comes from another's link.
std::string linked_address(const Node& node, const wire::Placement& placement,
                           const Roster& roster) {
  if (node.is_remote()) return node.record.address();
  for (const auto& place : placement.nodes()) {
    const Node* const other = roster.find(place.node());
    if (other != nullptr && other->is_remote()) return other->head_address;
  }
  return "127.0.0.1";
}

}  // namespace

wire::StepSpec common_step_spec(const wire::Job& job, const wire::JobSpec& spec,
                                const wire::Settings& settings) {
  wire::StepSpec step;
  // Copying these lists of nodes for each node would take time by their square.
  wire::Demand& demand = *(*step.mutable_job() = spec).mutable_demand();
  demand.clear_include();
  demand.clear_exclude();
  demand.clear_layout();
  step.set_size(job.placement().ranks());
  step.set_log_limit_bytes(settings.log_job_bytes());
  *step.mutable_mpi_ports() = settings.mpi_ports();
  step.set_lease_ms(lease_of(spec, settings).count());
  if (!wire::serves_pmi(spec)) return step;
  *step.mutable_world() = launch_world(job, spec);
  for (const wire::NodePlace& place : job.placement().nodes()) step.add_nodes(place.node());
  return step;
}

wire::StepSpec step_spec(wire::StepSpec step, const wire::Job& job, const wire::NodePlace* place,
                         const Roster& roster, const wire::Settings& settings) {
  if (place == nullptr) return step;
  const wire::JobSpec& spec = step.job();
  if (spec.is_script() && !place->ranks().empty()) {
    *step.mutable_launches() = job.allocation();
  } else if (spec.is_script()) {
    const auto& held = job.allocation().nodes();
    const auto own = std::ranges::find(held, place->node(), &wire::NodePlace::node);
    if (own != held.end()) *step.mutable_launches()->add_nodes() = *own;
  }
  if (const Node* const first = roster.find(job.placement().nodes(0).node()))
    step.set_master_address(linked_address(*first, job.placement(), roster));
  *step.mutable_place() = *place;
  const Node& node = *roster.find(place->node());
  const std::string address = linked_address(node, job.placement(), roster);
  const bool is_alone = !node.is_remote() && address == "127.0.0.1";
  step.set_mpi_subnet(settings.subnet().empty() || is_alone ? address : settings.subnet());
  const auto& features = roster.head().cpu_features;
  step.mutable_head_cpu_features()->Assign(features.begin(), features.end());
  step.set_node_has_gpus(node.record.gpus() != 0);
  step.set_is_on_head(!node.is_remote());
  step.set_finalize_cure(settings.finalize_cure());
  return step;
}

}  // namespace beo::controller

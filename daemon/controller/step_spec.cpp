#include "daemon/controller/step_spec.h"

namespace beo::controller {
namespace {

// Names are no use here: they may not resolve, or lead to 127.0.1.1. These addresses have carried
// a link. The head's own agent connects over loopback, so the head's comes from another's link.
std::string mpi_address(const Node& node, const wire::Placement& placement, const Roster& roster,
                        const wire::Settings& settings) {
  if (node.is_remote())
    return settings.subnet().empty() ? node.record.address() : settings.subnet();
  for (const auto& place : placement.nodes()) {
    const Node* const other = roster.find(place.node());
    if (other == nullptr || !other->is_remote()) continue;
    return settings.subnet().empty() ? other->head_address : settings.subnet();
  }
  return "127.0.0.1";
}

}  // namespace

bool has_head_step(const wire::Job& job, const wire::JobSpec& spec) {
  return !spec.mpirun().empty() || (!spec.share_paths().empty() && !job.launched());
}

wire::StepSpec step_spec(const wire::Job& job, const wire::JobSpec& spec,
                         const wire::NodePlace* place, const Roster& roster,
                         const wire::Settings& settings) {
  wire::StepSpec step;
  *step.mutable_job() = spec;
  wire::Demand& demand = *step.mutable_job()->mutable_demand();
  demand.clear_include();
  demand.clear_layout();
  step.set_size(job.placement().ranks());
  step.set_log_limit_bytes(settings.log_job_bytes());
  *step.mutable_mpi_ports() = settings.mpi_ports();
  if (place == nullptr) {
    step.set_machinefile(job.machinefile());
    return step;
  }
  *step.mutable_place() = *place;
  step.set_mpi_subnet(mpi_address(*roster.find(place->node()), job.placement(), roster, settings));
  const auto& features = roster.head().cpu_features;
  step.mutable_head_cpu_features()->Assign(features.begin(), features.end());
  step.set_is_on_head(!roster.find(place->node())->is_remote());
  step.set_finalize_cure(settings.finalize_cure());
  return step;
}

}  // namespace beo::controller

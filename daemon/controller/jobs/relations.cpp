#include <fmt/core.h>

#include "daemon/controller/api/requests.h"
#include "lib/base/environment.h"
#include "lib/base/files.h"
#include "lib/wire/step_folder.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

// A step's folder is ROOT/agents/CLUSTER-NODE/steps/NAME.
uint64_t calling_job(const Cluster& cluster, const std::string& step) {
  if (!name_of(parent_of(parent_of(step))).starts_with(cluster.membership.cluster())) return 0;
  return wire::parse_step_name(name_of(step)).value_or(wire::StepId()).job();
}

// What it does not say, it takes from the script.
void fit_into(wire::Demand& demand, const wire::Demand& of_script,
              const wire::Placement& allocation) {
  if (demand.cores_per_rank() == 0) demand.set_cores_per_rank(of_script.cores_per_rank());
  if (demand.gpus_per_rank() == 0) demand.set_gpus_per_rank(of_script.gpus_per_rank());
  if (demand.memory_per_rank() == 0) demand.set_memory_per_rank(of_script.memory_per_rank());
  if (of_script.oversubscribe()) demand.set_oversubscribe(true);
  if (of_script.unbound()) demand.set_unbound(true);
  const auto check = [&](const std::string& node) {
    if (std::ranges::count(allocation.nodes(), node, &wire::NodePlace::node) == 0)
      throw Error("the script holds no slot on " + node, "see its nodes in $BEO_MACHINEFILE");
  };
  for (const std::string& node : demand.include()) check(node);
  for (const wire::LayoutLine& line : demand.layout()) check(line.node());
  if (demand.ranks() == 0 && demand.nodes() == 0 && demand.ranks_per_node() == 0 &&
      demand.include().empty() && demand.exclude().empty() && demand.layout().empty() &&
      demand.cores_per_rank() == of_script.cores_per_rank())
    demand.set_ranks(allocation.ranks());
}

// Its programs are to resume, and to pick their work, as the script does.
void pass_down(const wire::JobSpec& of_script, const wire::Job& script, wire::Command& command) {
  Environment inherited(of_script.command().environment());
  if (of_script.script() == 0 || of_script.restarts() != 0)
    inherited.set("BEO_ATTEMPT", std::to_string(script.attempt()));
  if (wire::is_task(script.id()))
    inherited.set("BEO_ARRAY_INDEX", std::to_string(wire::task_index(script.id())));
  for (const std::string name : {"BEO_ATTEMPT", "BEO_ARRAY_INDEX"}) {
    if (const auto value = inherited.get(name)) command.add_environment(name + "=" + *value);
  }
}

}  // namespace

void relate(const Cluster& cluster, wire::JobSpec& spec) {
  const uint64_t caller = calling_job(cluster, spec.calling_step());
  const wire::JobSpec* const outer = cluster.dispatcher.spec_of_running(caller);
  spec.set_caller(outer == nullptr ? 0 : caller);
  spec.clear_script();
  spec.clear_script_restarts();
  bool follows_caller = false;
  for (std::string& other : *spec.mutable_after()) {
    refuse_if_ambiguous(cluster, other);
    const uint64_t id = find_job(cluster, other).id();
    follows_caller = follows_caller || cluster.dispatcher.ends_after(id, caller);
    other = std::to_string(id);
  }
  if (outer == nullptr || spec.demand().takes_no_slot()) return;
  // A script that submits its successor wants that to outlive it.
  if (outer->is_script() && !follows_caller && !(spec.is_script() && spec.is_detached())) {
    spec.set_script(caller);
    spec.set_script_restarts(outer->restarts() != 0 || outer->script_restarts());
    pass_down(*outer, *cluster.dispatcher.find(caller), *spec.mutable_command());
    return fit_into(*spec.mutable_demand(), outer->demand(),
                    cluster.dispatcher.find(caller)->allocation());
  }
  if (spec.is_detached() ||
      !(follows_caller || cluster.dispatcher.would_wait_for(caller, spec, Clock::now())))
    return;
  throw Error(
      fmt::format("it would wait for job {}, which started it and is waiting for it",
                  wire::job_label(caller)),
      follows_caller
          ? "add -d"
          : "start the outer job with --script, so that this one gets its slots; or add -d");
}

}  // namespace beo::controller

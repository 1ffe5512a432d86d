#include "daemon/controller/api/submissions.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/mpi/hydra.h"
#include "lib/schedule/tasks.h"
#include "lib/system/mounts.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

constexpr uint64_t room_for_a_record = 1 << 20;

// Notes which shares the job's files are checked against, and which it cannot do without. That goes
// by name, since the controller never touches a share; the launch checks catch the rest.
void note_share_needs(wire::JobSpec& spec, const wire::Settings& settings) {
  spec.clear_share_paths();
  spec.mutable_demand()->clear_shares();
  spec.mutable_demand()->clear_brushed_shares();
  // A shell is how one mends a share.
  if (spec.skip_checks() || spec.demand().takes_no_slot()) return;
  *spec.mutable_share_paths() = settings.share_paths();
  // These are searched, and UCX looks for its configuration in the home directory.
  const Environment environment(spec.command().environment());
  const std::string searched =
      environment.get("PATH").value_or("") + ":" + environment.get("LD_LIBRARY_PATH").value_or("") +
      ":" + (wire::may_run_mpi(spec) ? environment.get("HOME").value_or("") : "");
  for (const std::string& share : settings.share_paths()) {
    const auto is_on_it = [&](std::string_view path) { return is_under(path, share); };
    if (is_on_it(spec.command().directory()) || is_on_it(spec.mpi()) ||
        std::ranges::any_of(spec.command().argv(), is_on_it)) {
      spec.mutable_demand()->add_shares(share);
    } else if (std::ranges::any_of(split(searched, ':'), is_on_it)) {
      spec.mutable_demand()->add_brushed_shares(share);
    }
  }
}

// A step's folder is ROOT/agents/CLUSTER-NODE/steps/NAME.
uint64_t calling_job(const std::string& cluster, const std::string& step) {
  if (!name_of(parent_of(parent_of(step))).starts_with(cluster)) return 0;
  return wire::parse_step_name(name_of(step)).value_or(wire::StepId()).job();
}

wire::Job new_job(const wire::JobSpec& spec) {
  if (spec.command().argv().empty()) throw Error("there is no program to run");
  wire::Job job;
  job.set_name(spec.name());
  job.set_attempt(1);
  *job.mutable_argv() = spec.command().argv();
  job.set_directory(spec.command().directory());
  job.set_submitted_ms(unix_millis());
  job.set_interactive(spec.stdio().interactive());
  job.set_is_trial(spec.is_trial());
  job.set_is_exec(spec.has_exec());
  if (spec.has_array()) job.mutable_tasks()->set_total(indexes_of(spec.array()).size());
  return job;
}

// What it does not say, it takes from the script.
void fit_into(wire::Demand& demand, const wire::Demand& of_script,
              const wire::Placement& allocation) {
  if (demand.cores_per_rank() == 0) demand.set_cores_per_rank(of_script.cores_per_rank());
  if (!wire::wants_gpus(demand) && !demand.declines_gpus()) {
    demand.set_gpus_per_rank(of_script.gpus_per_rank());
    demand.set_gpus_per_node(of_script.gpus_per_node());
  }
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

// A program that finds no GPU may well run on the CPU, and say nothing.
bool has_unasked_gpus(const wire::JobSpec& spec, const Decision& decision, const Roster& roster) {
  const wire::Demand& demand = spec.demand();
  if (wire::wants_gpus(demand) || demand.declines_gpus() || demand.takes_no_slot() ||
      spec.script() != 0 || Environment(spec.command().environment()).get("CUDA_VISIBLE_DEVICES"))
    return false;
  const auto has_gpus = [&](const std::string& name) {
    return roster.find(name)->record.gpus() != 0;
  };
  if (const auto* const wait = std::get_if<Wait>(&decision))
    return std::ranges::any_of(wait->wanted, has_gpus);
  return std::ranges::any_of(std::get<wire::Placement>(decision).nodes(), has_gpus,
                             &wire::NodePlace::node);
}

}  // namespace

// Turns the names of other jobs into ids, and fits a job that a script starts to its allocation.
// Throws if the job would wait for the one that is waiting for it.
void Submissions::relate(wire::JobSpec& spec, Time now) const {
  const JobRecords records{jobs.table(), store};
  const uint64_t caller = calling_job(cluster, spec.calling_step());
  const bool is_nested = jobs.table().allocated.contains(caller);
  spec.set_caller(is_nested ? caller : 0);
  spec.clear_script();
  spec.clear_script_restarts();
  bool follows_caller = false;
  for (std::string& other : *spec.mutable_after()) {
    records.refuse_if_ambiguous(other);
    const uint64_t id = records.find(other).id();
    follows_caller = follows_caller || (is_nested && jobs.table().ends_after(id, caller));
    other = std::to_string(id);
  }
  if (!is_nested || spec.demand().takes_no_slot()) return;
  const Job& outer = *jobs.table().find(caller);
  // A script that submits its successor wants that to outlive it.
  if (outer.spec->is_script() && !follows_caller && !(spec.is_script() && spec.is_detached())) {
    spec.set_script(caller);
    spec.set_script_restarts(outer.spec->restarts() != 0 || outer.spec->script_restarts());
    pass_down(*outer.spec, outer.record, *spec.mutable_command());
    return fit_into(*spec.mutable_demand(), outer.spec->demand(), outer.record.allocation());
  }
  if (spec.is_detached() || !(follows_caller || jobs.would_wait_for(caller, spec, now))) return;
  throw Error(
      fmt::format("it would wait for job {}, which started it and is waiting for it",
                  wire::job_label(caller)),
      follows_caller
          ? "add -d"
          : "start the outer job with --script, so that this one gets its slots; or add -d");
}

void Submissions::complete(wire::JobSpec& spec, Time now) const {
  roster.resolve_names(*spec.mutable_demand());
  note_share_needs(spec, settings);
  relate(spec, now);
}

wire::Job Submissions::plan(wire::JobSpec spec, Time now) const {
  complete(spec, now);
  wire::Job job = new_job(spec);
  const Decision decision = jobs.plan(spec, now);
  if (const auto* const placement = std::get_if<wire::Placement>(&decision)) {
    *job.mutable_placement() = *placement;
    job.set_machinefile(hydra::machinefile(*placement));
  } else {
    job.set_wait_reason(std::get<Wait>(decision).reason);
  }
  return job;
}

wire::Job Submissions::submit(wire::JobSpec spec, const Caller& caller, const std::string& password,
                              Time now) const {
  const JobRecords records{jobs.table(), store};
  if (const uint64_t id = store.job_with_token(spec.token())) return records.find(id);
  if (free_bytes(sessions.folder().path()) < room_for_a_record) {
    throw Error("the head's disk is full, so a job and its output cannot be recorded",
                "free some space on the disk that holds " + sessions.folder().root +
                    ", or see: beoctl clean --help");
  }
  complete(spec, now);
  if (!spec.output_name().empty()) sessions.check_output_name(spec, store.next_job());
  const Decision decision = jobs.plan(spec, now);
  if (const auto* const wait = std::get_if<Wait>(&decision);
      wait != nullptr && spec.demand().takes_no_slot()) {
    throw Error(wait->reason, "beoctl nodes");
  }
  wire::Job job = new_job(spec);
  job.set_owner(caller.uid);
  // One that starts is synced while its nodes get ready.
  const bool waits = std::holds_alternative<Wait>(decision) || !spec.after().empty();
  const bool misses_gpus = has_unasked_gpus(spec, decision, roster);
  store.add_job(job, spec, waits);
  const uint64_t id = job.id();
  log("job {} submitted: {}", id, job.name());
  sessions.open_active(job, spec, now);
  jobs.add(std::move(job), std::move(spec), now, password);
  job = records.find(id);
  try {
    if (job.state() == wire::QUEUED && !waits) store.save_job(job, true);
  } catch (const Error& error) {
    jobs.cancel(id, error.what(), false, now);
    throw;
  }
  if (misses_gpus)
    job.add_notes(
        "this job sees no GPU; ask with --gpus-per-rank N or --gpus-per-node N, or with 0 to hide "
        "this line");
  return job;
}

}  // namespace beo::controller

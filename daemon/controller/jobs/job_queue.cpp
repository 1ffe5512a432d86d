// The job manager's queue: which jobs are put to the scheduler, and what follows from its answer.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "daemon/controller/jobs/job_manager.h"
#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/jobs/transitions.h"
#include "daemon/controller/steps/verdict.h"
#include "lib/base/units.h"
#include "lib/mpi/hydra.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// A job keeps its place through a pause this long. One that keeps failing must not keep the cluster
// idle.
constexpr uint32_t longest_kept_pause_ms = 8000;

// Thousands may follow one job, and the controller has other work too.
constexpr int cancellations_a_pass = 256;

// A script is one rank on the head, where its launches start. Its other nodes have no rank.
wire::Placement script_placement(wire::Placement allocation, const std::string& head) {
  auto& places = *allocation.mutable_nodes();
  if (std::ranges::count(places, head, &wire::NodePlace::node) == 0) places.Add()->set_node(head);
  const auto at = std::ranges::find(places, head, &wire::NodePlace::node);
  std::rotate(places.begin(), at, at + 1);
  for (wire::NodePlace& place : places) place.clear_ranks();
  places[0].add_ranks();
  allocation.set_ranks(1);
  return allocation;
}

}  // namespace

// The whole cluster's, for 0.
Pool JobManager::pool_within(uint64_t script, Time now) const {
  Pool pool{node_views(roster_, settings_, table_.holdings(), now)};
  Holdings inside;
  for (const auto& [id, job] : table_.allocated) {
    const Allocation& allocation = *job->allocation;
    if (allocation.within != script) continue;
    if (script != 0) hold(inside, id, allocation.resources);
    if (allocation.ends) pool.tenants.push_back({&allocation.resources, *allocation.ends});
  }
  std::ranges::sort(pool.tenants, {}, &Tenant::ends);
  if (script == 0) return pool;
  const wire::Placement& of_script = table_.allocated.at(script)->record.allocation();
  pool.nodes = views_within(std::move(pool.nodes), of_script, std::move(inside));
  return pool;
}

Decision JobManager::plan(const wire::JobSpec& spec, Time now) const {
  return decide(spec, pool_within(spec.script(), now),
                spec.script() == 0 ? backlog_.claims : Claims(), false, now);
}

// Whoever is ahead in the queue may be waiting for the caller too.
bool JobManager::would_wait_for(uint64_t caller, const wire::JobSpec& spec, Time now) const {
  const Decision decision = plan(spec, now);
  const auto* const wait = std::get_if<Wait>(&decision);
  Holdings of_ancestors;
  for (const Job* job = table_.find(caller); job != nullptr && job->allocation;
       job = table_.find(job->spec->caller()))
    hold(of_ancestors, job->record.id(), job->allocation->resources);
  const auto holds_slots = [](const auto& it) { return !it.second.slots.empty(); };
  if (wait == nullptr || wait->wanted.empty() || std::ranges::none_of(of_ancestors, holds_slots))
    return false;
  return backlog_.claims.first_on(wait->wanted) ||
         std::holds_alternative<Wait>(
             place(spec.demand(), node_views(roster_, settings_, of_ancestors, now)));
}

void JobManager::schedule_queue(Time now) {
  struct Queue {
    std::vector<Candidate> candidates;
    std::vector<Job*> jobs;
  };
  std::map<uint64_t, Queue> queues;  // the cluster's, and one within each script
  cancellations_left_ = cancellations_a_pass;
  has_room_ = table_.all.size() == table_.allocated.size() || outbox_.has_room();
  for (auto next = table_.all.begin(); next != table_.all.end();) {
    Job& job = (next++)->second;
    const auto candidate = job.allocation ? std::nullopt : review(job, now);
    if (!candidate) continue;
    Queue& queue = queues[job.spec->script()];
    queue.candidates.push_back(*candidate);
    queue.jobs.push_back(&job);
  }
  last_pass_ = now;
  backlog_ = {};
  for (const auto& [script, queue] : queues) {
    Schedule decided = schedule(queue.candidates, pool_within(script, now), now);
    carry_out(decided, queue.jobs, now);
    if (script == 0) backlog_ = std::move(decided.backlog);
  }
}

// A new job that must wait changes nothing for those before it, so they need no pass. One that
// could start does: one of them may have become able to since the last.
void JobManager::schedule_last(Job& job, Time now) {
  if (backlog_.jobs == 0 && job.after.empty()) return schedule_queue(now);
  if (job.spec->script() != 0 || is_cancelling()) return schedule_queue(now);
  cancellations_left_ = cancellations_a_pass;
  const auto candidate = review(job, now);
  if (!candidate) return;
  Schedule decided = schedule({&*candidate, 1}, pool_within(0, now), now, backlog_);
  if (!decided.starts.empty()) return schedule_queue(now);
  carry_out(decided, std::array{&job}, now);
  backlog_ = std::move(decided.backlog);
}

void JobManager::carry_out(const Schedule& decided, std::span<Job* const> jobs, Time now) {
  std::set<size_t> unrecorded;
  for (const auto& [index, placement] : decided.starts) {
    if (!start(*jobs[index], placement, now)) unrecorded.insert(index);
  }
  for (const size_t index : unrecorded) keep_waiting(*jobs[index], waiting_for_room);
  for (const auto& [index, reason, is_for_slots] : decided.delays) {
    if (unrecorded.contains(index)) continue;
    jobs[index]->waits_for_slots = is_for_slots;
    keep_waiting(*jobs[index], reason);
  }
  for (const auto& [index, why] : decided.rejections)
    abort(*jobs[index], failed_to_run(why), false);
}

void JobManager::cancel_in_turn(Job& job, const std::string& reason) {
  if (--cancellations_left_ < 0) {
    is_behind_ = true;
  } else if (!abort(job, cancelled(reason), false)) {
    ++cancellations_left_;
  }
}

// Nothing if it is not to start now. It may then have ended, and left the table.
std::optional<Candidate> JobManager::review(Job& job, Time now) {
  const wire::Job& record = job.record;
  const bool is_stopping = record.state() == wire::STOPPING;
  if (const auto reason = is_stopping ? std::nullopt : table_.reason_from_parent(job)) {
    cancel_in_turn(job, *reason);
    return std::nullopt;
  }
  if (job.array && (is_stopping || job.array->may_start() == 0)) {
    if (!job.array->active().empty()) {
      keep_waiting(job, has_room_ ? "" : waiting_for_room);
      return std::nullopt;
    }
    const auto outcome =
        once_written(job, is_stopping ? record.outcome() : job.array->verdict(record.id()), now);
    if (outcome) end(job, *outcome);
    return std::nullopt;
  }
  if (paused_ || !may_follow(job)) return std::nullopt;
  if (!has_room_ && !job.spec->demand().takes_no_slot()) {
    keep_waiting(job, waiting_for_room);
    return std::nullopt;
  }
  uint32_t count = job.array ? job.array->may_start() : 1;
  if (!may_restart(job, now)) {
    if (record.pause_ms() > longest_kept_pause_ms) return std::nullopt;
    count = 0;
  }
  if ((job.spec->is_script() || !job.spec->share_paths().empty()) && count != 0 &&
      (!roster_.head().linked || roster_.head().needs_upgrade)) {
    keep_waiting(job, "the head's agent, which takes part in each launch, is down");
    count = 0;
  }
  const bool has_waited = !record.wait_reason().empty() || record.state() == wire::RUNNING;
  return Candidate{record.id(),          job.spec.get(),      count,         has_waited,
                   record.wait_reason(), job.waits_for_slots, job.demand_key};
}

// False while it waits for a predecessor, and if one has not succeeded, which cancels it.
bool JobManager::may_follow(Job& job) {
  for (; !job.after.empty(); job.after.pop_back()) {
    const uint64_t other = job.after.back();
    if (table_.all.contains(other)) {
      if (std::exchange(job.awaited, other) != other)
        keep_waiting(job, "waiting for job " + wire::job_label(other) + " to succeed");
      return false;
    }
    if (is_cancelling()) return false;
    const wire::JobState state = outbox_.load(other).value_or(wire::Job()).state();
    if (state == wire::SUCCEEDED) continue;
    cancel_in_turn(job, fmt::format("job {}, which it was to follow, {}", wire::job_label(other),
                                    state == wire::CANCELLED ? "was cancelled"
                                    : state == wire::TIMEOUT ? "reached its time limit"
                                                             : "failed"));
    return false;
  }
  return true;
}

// Whether the last attempt is surely gone, and the pause after it is over.
bool JobManager::may_restart(Job& job, Time now) {
  const wire::Job& record = job.record;
  if (record.earlier_attempts().empty()) return true;
  std::vector<std::string> unsure;
  for (const std::string& name : record.out_of_reach()) {
    if (may_still_run(name, job.queued_at, now)) unsure.push_back(name);
  }
  const Millis pause(record.pause_ms());
  if (unsure.empty() && now >= job.queued_at + pause) return true;
  keep_waiting(job,
               fmt::format("attempt {} ended: {}; attempt {} {}", record.attempt() - 1,
                           record.earlier_attempts().rbegin()->outcome().reason(), record.attempt(),
                           unsure.empty() ? "starts after " + format_duration(pause)
                                          : "waits until its ranks on " + fold_hosts(unsure) +
                                                " must have ended"));
  return false;
}

bool JobManager::may_still_run(const std::string& name, Time since, Time now) const {
  const Node* const node = roster_.find(name);
  if (node == nullptr || !node->linked)
    return now < (node == nullptr ? since : std::min(since, node->heard)) +
                     silence_that_outlasts_leases(settings_);
  return table_.strays.contains(name) &&
         std::ranges::any_of(table_.strays.at(name),
                             [](const auto& it) { return it.second.stuck.empty(); });
}

// Of an array, it starts the next task. False if that cannot be put on record.
bool JobManager::start(Job& queued, const wire::Placement& placement, Time now) {
  wire::Job record = queued.array ? queued.array->next_task(queued.record) : queued.record;
  const auto spec = queued.array ? queued.array->task_spec_on(placement) : queued.spec;
  enter(record, wire::STARTING);
  record.clear_wait_reason();
  record.clear_out_of_reach();
  *record.mutable_placement() =
      spec->is_script() ? script_placement(placement, roster_.head().name()) : placement;
  if (spec->is_script()) *record.mutable_allocation() = placement;
  record.set_machinefile(hydra::machinefile(placement));
  outbox_.stamp(record);
  const bool begins_array = queued.array && queued.record.state() == wire::QUEUED;
  if ((begins_array && !change(queued, wire::RUNNING)) || !outbox_.save(record, false))
    return false;
  if (queued.array) queued.array->count_start(record);
  Job& job = insert(std::move(record), spec, now);
  job.allocation->step->start();
  unsynced_.push_back(job.record.id());
  outbox_.sync_soon();  // while the nodes get ready
  outbox_.announce(job.record);
  if (queued.array) tell_progress(queued);
  return true;
}

// False, with no change, if that cannot be put on record.
bool JobManager::change(Job& job, wire::JobState next, const wire::Outcome* outcome, bool durable) {
  wire::Job record = job.record;
  enter(record, next);
  if (outcome != nullptr) *record.mutable_outcome() = *outcome;
  record.clear_wait_reason();
  if (next != wire::STOPPING) outbox_.stamp(record);
  if (!outbox_.save(record, durable)) return false;
  if (!durable) outbox_.sync_soon();
  job.record = std::move(record);
  outbox_.announce(job.record);
  return true;
}

// An array that has begun waits for its tasks, and any other job ends at once. If that cannot be
// put on record, it returns false, and the next pass comes to the same decision.
bool JobManager::abort(Job& job, const wire::Outcome& outcome, bool durable) {
  if (job.record.state() == wire::QUEUED) return end(job, outcome, durable);
  return job.record.state() == wire::STOPPING || change(job, wire::STOPPING, &outcome);
}

bool JobManager::end(Job& job, const wire::Outcome& outcome, bool durable) {
  if (!change(job, outcome.state(), &outcome, durable)) return false;
  remove(job);
  return true;
}

void JobManager::tell_progress(Job& array) {
  *array.record.mutable_tasks() = array.array->counts();
  array.record.set_launched(array.array->has_launched());
  if (!array.array->active().empty() && has_room_) array.record.clear_wait_reason();
  outbox_.announce(array.record);
}

void JobManager::keep_waiting(Job& job, const std::string& reason) {
  const bool shows_progress =
      job.array && !job.array->active().empty() && reason != waiting_for_room;
  const std::string_view shown = shows_progress ? std::string_view() : reason;
  if (job.record.wait_reason() == shown) return;
  job.record.set_wait_reason(std::string(shown));
  outbox_.announce(job.record);
}

}  // namespace beo::controller

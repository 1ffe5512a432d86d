// The dispatcher's queue: which waiting job starts, and why the others do not.
#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/jobs/dispatcher.h"
#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/runs/step_spec.h"
#include "daemon/controller/runs/verdict.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/hydra_order.h"
#include "lib/mpi/open_mpi.h"
#include "lib/schedule/resources.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/stop_times.h"

namespace beo::controller {
namespace {

// So many waiting jobs are placed on each pass. The rest of a long queue wait behind them.
constexpr int backfill_depth = 200;
// These get a reason of their own even when no slot is free.
constexpr int always_placed = 8;
// A job that keeps failing must not keep the cluster idle.
constexpr uint32_t longest_kept_pause_ms = 8000;

std::string behind(uint64_t job) { return "waiting for slots behind job " + wire::job_label(job); }

std::optional<Time> end_if_begun(const wire::JobSpec& spec, Time began) {
  if (spec.time_limit_ms() == 0) return std::nullopt;
  return began + Millis(spec.time_limit_ms() + wire::stop_on_request().grace_ms());
}

Decision place_for_launcher(const wire::JobSpec& spec, std::span<const NodeView> nodes,
                            bool has_waited) {
  Decision decision = place(spec.demand(), nodes, has_waited);
  auto* const placement = std::get_if<wire::Placement>(&decision);
  if (placement == nullptr || !spec.is_script() || open_mpi::is_launcher(spec.mpi()))
    return decision;
  try {
    hydra::make_describable(*placement);
  } catch (const Error& error) {
    if (wire::runs_mpirun(spec)) throw;
    placement->add_warnings(error.what());  // a script may not call that mpirun at all
  }
  return decision;
}

bool has_free_slot(const std::vector<NodeView>& nodes) {
  return std::ranges::any_of(
      nodes, [](const NodeView& it) { return it.linked && !it.drained && it.free() > 0; });
}

}  // namespace

Dispatcher::Pool Dispatcher::pool_of(uint64_t script, Time now) const {
  Pool pool{node_views(roster_, settings_, use(), now)};
  Holdings inside;
  for (const auto& [id, run] : runs_) {
    if (run->spec().script() != script) continue;
    if (script != 0) add_job(inside, run->job());
    if (const auto ends = end_if_begun(run->spec(), run->began()))
      pool.tenants.push_back({&run->job().placement(), *ends});
  }
  std::ranges::sort(pool.tenants, {}, &Tenant::ends);
  if (script == 0) return pool;
  const auto holder = runs_.find(script);
  if (holder == runs_.end()) throw Error("the script that started it has ended");
  pool.nodes =
      views_within(std::move(pool.nodes), holder->second->job().allocation(), std::move(inside));
  return pool;
}

Decision Dispatcher::decide(const wire::JobSpec& spec, const Pool& pool, bool has_waited,
                            Time now) {
  Decision alone = place_for_launcher(spec, pool.nodes, has_waited);
  if (pool.claims.empty()) return alone;
  if (auto* const wait = std::get_if<Wait>(&alone)) {
    const auto ahead = wait->wanted.empty() ? std::nullopt : pool.claims.first_on(wait->wanted);
    if (ahead && wait->is_for_slots) wait->reason = behind(*ahead);
    return alone;
  }
  Decision decision = place_for_launcher(
      spec, pool.claims.left_of(pool.nodes, end_if_begun(spec, now)), has_waited);
  if (auto* const wait = std::get_if<Wait>(&decision)) {
    const uint64_t ahead = pool.claims.first_on(wait->wanted).value_or(0);
    wait->reason = wait->is_for_slots ? behind(ahead)
                                      : "what it needs is kept for job " + wire::job_label(ahead);
    if (pool.claims.has_gap()) wait->reason += "; with a short enough -t it could go first";
  }
  return decision;
}

Decision Dispatcher::plan(const wire::JobSpec& spec, Time now) const {
  Pool pool = pool_of(spec.script(), now);
  if (spec.script() == 0) pool.claims = claims_;
  return decide(spec, pool, false, now);
}

// Whoever is ahead in the queue may be waiting for the caller too.
bool Dispatcher::would_wait_for(uint64_t caller, const wire::JobSpec& spec, Time now) const {
  const Decision decision = plan(spec, now);
  const auto* const wait = std::get_if<Wait>(&decision);
  Holdings of_ancestors;
  for (auto run = runs_.find(caller); run != runs_.end();
       run = runs_.find(run->second->spec().caller()))
    add_job(of_ancestors, run->second->job());
  const auto holds_slots = [](const auto& it) { return !it.second.slots.empty(); };
  if (wait == nullptr || wait->wanted.empty() || std::ranges::none_of(of_ancestors, holds_slots))
    return false;
  return claims_.first_on(wait->wanted) ||
         std::holds_alternative<Wait>(
             place(spec.demand(), node_views(roster_, settings_, of_ancestors, now)));
}

bool Dispatcher::ends_after(uint64_t job, uint64_t other) const {
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> open{job}; !open.empty();) {
    const uint64_t id = open.back();
    open.pop_back();
    if (id == other || id == wire::whole_job(other)) return true;
    if (queue_.contains(id) && seen.insert(id).second)
      std::ranges::copy(queue_.at(id).after, std::back_inserter(open));
  }
  return false;
}

void Dispatcher::schedule(Time now) {
  last_pass_ = now;
  claims_ = {};
  std::map<uint64_t, Pool> pools;  // the cluster's, and those of scripts
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto entry = next++;
    Queued& queued = entry->second;
    try {
      if (!paused_ && consider(queued, pools, now)) {
        queue_.erase(entry);
        continue;
      }
    } catch (const Error& error) {  // its nodes have been removed since
      *queued.job.mutable_outcome() = failed_to_run(error);
    }
    if (queued.array ? queued.array->active().empty() &&
                           (queued.job.has_outcome() || queued.array->is_over())
                     : queued.job.has_outcome())
      end_queued(entry);
  }
  if (pools.contains(0)) claims_ = std::move(pools.at(0).claims);
}

// True if it has left the queue, which an array does not while it runs.
bool Dispatcher::consider(Queued& queued, std::map<uint64_t, Pool>& pools, Time now) {
  if (!may_follow(queued) || (queued.array && !queued.array->may_start_one())) return false;
  const uint64_t script = queued.spec.script();
  if (!pools.contains(script)) pools.emplace(script, pool_of(script, now));
  if (is_rested(queued, now)) return try_to_start(queued, pools.at(script), now);
  if (queued.job.pause_ms() <= longest_kept_pause_ms) keep_place(queued, pools.at(script));
  return false;
}

void Dispatcher::keep_place(const Queued& queued, Pool& pool) {
  const Decision decision = place(queued.spec.demand(), pool.nodes, true);
  Wait wait;
  if (const auto* const placement = std::get_if<wire::Placement>(&decision)) {
    for (const auto& place : placement->nodes()) wait.wanted.push_back(place.node());
  } else {
    wait = std::get<Wait>(decision);
  }
  pool.claims.add(queued.job.id(), queued.spec.demand(), wait, pool.nodes, {});
  pool.last_refusal.reset();
}

// False while it waits for a predecessor, and once it is about to end.
bool Dispatcher::may_follow(Queued& queued) {
  wire::Job& job = queued.job;
  for (; !queued.after.empty() && !job.has_outcome(); queued.after.pop_back()) {
    const bool is_active = find(queued.after.back()) != nullptr;
    if (is_active && std::exchange(queued.awaited, queued.after.back()) == queued.after.back())
      return false;
    const std::string name = "job " + wire::job_label(queued.after.back());
    if (is_active) return keep_waiting(queued, "waiting for " + name + " to succeed");
    const wire::JobState state = outbox_.load(queued.after.back()).value_or(wire::Job()).state();
    if (state == wire::SUCCEEDED) continue;
    *job.mutable_outcome() =
        cancelled(fmt::format("{}, which it was to follow, {}", name,
                              state == wire::CANCELLED ? "was cancelled"
                              : state == wire::TIMEOUT ? "reached its time limit"
                                                       : "failed"));
  }
  return !job.has_outcome();
}

// Whether the pause before a restart is over.
bool Dispatcher::is_rested(Queued& queued, Time now) {
  const wire::Job& job = queued.job;
  if (job.earlier_attempts().empty()) return true;
  const std::string past =
      fmt::format("attempt {} ended: {}; attempt {} ", job.attempt() - 1,
                  job.earlier_attempts().rbegin()->outcome().reason(), job.attempt());
  std::vector<std::string> unsure;
  for (const std::string& name : job.out_of_reach()) {
    if (may_still_run(name, queued.since, now)) unsure.push_back(name);
  }
  if (!unsure.empty())
    return keep_waiting(
        queued, past + "waits until its ranks on " + fold_hosts(unsure) + " must have ended");
  const Millis pause(job.pause_ms());
  return now >= queued.since + pause ||
         keep_waiting(queued, past + "starts after " + format_duration(pause));
}

bool Dispatcher::may_still_run(const std::string& name, Time since, Time now) const {
  const Node* const node = roster_.find(name);
  if (node == nullptr || !node->linked)
    return now < (node == nullptr ? since : std::min(since, node->heard)) +
                     silence_that_outlasts_leases(settings_);
  return leftovers_.contains(name) && std::ranges::any_of(leftovers_.at(name), [](const auto& it) {
           return it.second.stuck.empty();
         });
}

// Null while a job that wants slots is worth placing. Far back the reason names no job, or each
// start would be news for the whole queue.
const std::string* Dispatcher::reason_to_pass_over(Pool& pool) {
  static const std::string far_back =
      fmt::format("waiting for slots behind {} jobs or more", backfill_depth);
  if (pool.claims.empty() || pool.waiting <= always_placed) return nullptr;
  if (pool.waiting + pool.passed_over >= backfill_depth) return &far_back;
  if (!pool.has_free_slot) pool.has_free_slot = has_free_slot(pool.nodes);
  if (*pool.has_free_slot) return nullptr;
  ++pool.passed_over;
  if (pool.behind_the_first.empty()) pool.behind_the_first = behind(*pool.claims.first_on({}));
  return &pool.behind_the_first;
}

bool Dispatcher::try_to_start(Queued& queued, Pool& pool, Time now) {
  if (const std::string* const reason = queued.wants_slots ? reason_to_pass_over(pool) : nullptr)
    return keep_waiting(queued, *reason);
  while (!queued.array || queued.array->may_start_one()) {
    const bool has_waited =
        !queued.job.wait_reason().empty() || queued.job.state() == wire::RUNNING;
    std::string request_key = fmt::format("{} {} {}", has_waited, queued.spec.time_limit_ms(),
                                          queued.spec.demand().SerializeAsString());
    const auto wait_as = [&](const CachedRefusal& refusal) {
      queued.wants_slots = refusal.is_for_slots;
      ++pool.waiting;
      return keep_waiting(queued, refusal.reason);
    };
    if (pool.last_refusal && pool.last_refusal->request_key == request_key)
      return wait_as(*pool.last_refusal);
    pool.last_refusal.reset();
    const Decision decision = decide(queued.spec, pool, has_waited, now);
    if (const auto* const wait = std::get_if<Wait>(&decision)) {
      const size_t claimed = pool.claims.size();
      pool.claims.add(queued.job.id(), queued.spec.demand(), *wait, pool.nodes, pool.tenants);
      const CachedRefusal refusal{std::move(request_key), wait->reason, wait->is_for_slots};
      if (pool.claims.size() == claimed) pool.last_refusal = refusal;
      return wait_as(refusal);
    }
    if (!start(queued, std::get<wire::Placement>(decision), pool, now)) return false;
    if (!queued.array) return true;
  }
  return false;
}

bool Dispatcher::start(Queued& queued, const wire::Placement& placement, Pool& pool, Time now) {
  wire::Job job = queued.array ? queued.array->next_task(queued.job) : queued.job;
  wire::JobSpec spec = queued.array ? queued.array->spec_for(placement) : queued.spec;
  if ((has_head_step(job, spec) || spec.is_script()) &&
      (!roster_.head().linked || roster_.head().needs_upgrade))
    return keep_waiting(queued, "the head's agent, which takes part in each launch, is down");
  job.set_state(wire::RUNNING);
  job.clear_wait_reason();
  job.clear_out_of_reach();
  *job.mutable_placement() =
      spec.is_script() ? script_placement(placement, roster_.head().name()) : placement;
  if (spec.is_script()) *job.mutable_allocation() = placement;
  job.set_machinefile(hydra::machinefile(placement));
  outbox_.stamp(job);
  if ((queued.array && !begin_array(queued)) || !outbox_.save(job, false))
    return keep_waiting(queued, "the head's disk is full");
  if (queued.array) queued.array->count_start(job);
  Run& run = add_run(std::move(job), std::move(spec), std::move(queued.password), now);
  occupy(pool.nodes, placement);
  pool.has_free_slot.reset();
  if (const auto ends = end_if_begun(run.spec(), now)) {
    pool.tenants.insert(std::ranges::upper_bound(pool.tenants, *ends, {}, &Tenant::ends),
                        {&run.job().placement(), *ends});
  }
  run.start();
  if (!wire::is_task(run.job().id())) outbox_.sync_soon();  // while the steps get ready
  outbox_.announce(run.job());
  if (queued.array) tell_progress(queued);
  return true;
}

bool Dispatcher::begin_array(Queued& queued) {
  if (queued.job.state() == wire::RUNNING) return true;
  wire::Job job = queued.job;
  job.set_state(wire::RUNNING);
  job.clear_wait_reason();
  outbox_.stamp(job);
  if (!outbox_.save(job, true)) return false;
  queued.job = std::move(job);
  return true;
}

void Dispatcher::tell_progress(Queued& array) {
  *array.job.mutable_tasks() = array.array->counts();
  array.job.set_launched(array.array->has_launched());
  if (!array.array->active().empty()) array.job.clear_wait_reason();
  outbox_.announce(array.job);
}

// Returns false, for "not now".
bool Dispatcher::keep_waiting(Queued& queued, const std::string& reason) {
  if (queued.job.wait_reason() == reason || (queued.array && !queued.array->active().empty()))
    return false;
  queued.job.set_wait_reason(reason);
  outbox_.announce(queued.job);
  return false;
}

// If its record cannot be written, it stays for the next pass.
void Dispatcher::end_queued(Queue::iterator entry) {
  const Queued& queued = entry->second;
  wire::Job job = queued.job;
  if (!job.has_outcome()) *job.mutable_outcome() = queued.array->verdict(job.id());
  job.set_state(job.outcome().state());
  job.clear_wait_reason();
  outbox_.stamp(job);
  if (!outbox_.save(job, true)) return;
  const wire::JobSpec spec = std::move(entry->second.spec);
  queue_.erase(entry);
  outbox_.announce(job);
  close_account(job, spec);
}

// Once for each job, when its end is on record.
void Dispatcher::close_account(const wire::Job& job, const wire::JobSpec& spec) {
  if (!spec.notify().empty()) outbox_.notify(job, spec);
  const auto array = queue_.find(wire::whole_job(job.id()));
  if (!wire::is_task(job.id()) || array == queue_.end()) return;
  array->second.array->count_end(job);
  tell_progress(array->second);
}

}  // namespace beo::controller

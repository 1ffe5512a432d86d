#include "daemon/controller/jobs/job_manager.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/steps/exec_step.h"
#include "daemon/controller/steps/parallel_step.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {

void JobManager::add(wire::Job record, wire::JobSpec spec, Time now, std::string password) {
  Job& job = insert(std::move(record), std::make_shared<const wire::JobSpec>(std::move(spec)), now);
  job.password = std::move(password);
  if (!paused_) schedule_last(job, now);
}

Job& JobManager::insert(wire::Job record, std::shared_ptr<const wire::JobSpec> spec, Time now) {
  Job& job = table_.all[record.id()];
  job.record = std::move(record);
  job.spec = std::move(spec);
  job.queued_at = now;
  job.demand_key = demand_key(*job.spec);
  if (const auto script = table_.all.find(job.spec->script()); script != table_.all.end())
    script->second.children.insert(job.record.id());
  // Once it has begun, the jobs that it followed may have been deleted.
  if (job.record.state() == wire::QUEUED && job.record.attempt() <= 1) {
    for (const std::string& other : job.spec->after()) job.after.push_back(std::stoull(other));
  }
  if (!job.spec->has_array()) {
    if (wire::is_running(job.record)) allocate(job, now);
    return job;
  }
  job.array = std::make_unique<TaskArray>(*job.spec);
  outbox_.each_task(job.record.id(), [&](wire::Job task) {
    job.array->count_start(task);
    if (wire::has_ended(task)) return job.array->count_end(task);
    outbox_.announce(task);
    insert(std::move(task), job.array->task_spec(), now);
  });
  tell_progress(job);
  return job;
}

void JobManager::allocate(Job& job, Time now) {
  const Step::Surroundings around{roster_, settings_, outbox_, job.children};
  std::unique_ptr<Step> step;
  if (job.spec->has_exec()) {
    step = std::make_unique<ExecStep>(job.record, *job.spec, around, std::move(job.password));
  } else {
    step = std::make_unique<ParallelStep>(job.record, *job.spec, around, now);
  }
  job.allocation.emplace(Allocation{job.record.placement(), job.spec->script(),
                                    end_if_begun(*job.spec, now - outbox_.age_of(job.record)),
                                    std::move(step)});
  job.after.clear();
  table_.allocated[job.record.id()] = &job;
}

void JobManager::set_paused(bool paused, Time now) {
  paused_ = paused;
  catch_up(now);
}

void JobManager::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                             bool rebooted, Time now) {
  table_.strays.erase(node);
  for (const wire::StepId& id : steps) {
    const auto job = table_.allocated.find(id.job());
    if (job == table_.allocated.end() || !job->second->allocation->step->expects(node, id))
      end_stray_step(node, id);
  }
  for (auto& [id, job] : table_.allocated)
    job->allocation->step->node_linked(node, steps, rebooted, now);
  is_behind_ = true;
}

void JobManager::end_stray_step(const std::string& node, const wire::StepId& id) {
  StrayStep& stray = table_.strays[node][wire::step_name(id)] = {id.job()};
  const wire::Job job = outbox_.load(id.job()).value_or(wire::Job());
  for (const auto& place : job.placement().nodes()) {
    if (place.node() == node && id.role() == wire::RANKS && id.attempt() == job.attempt())
      stray.place = place;
  }
  wire::ToStep order;
  *order.mutable_id() = id;
  // An upgrade is not broken off because its node was out of reach for a while.
  if (job.is_exec() && job.outcome().state() != wire::CANCELLED) {
    order.set_let_finish(true);
  } else {
    order.set_release(true);
  }
  outbox_.send(node, order);
}

void JobManager::node_removed(const std::string& node, Time now) {
  table_.strays.erase(node);
  for (auto& [id, job] : table_.allocated)
    job->allocation->step->lose_node(node, Error("{host} was removed from the cluster"));
  catch_up(now);
}

void JobManager::on_news(const std::string& node, const wire::FromStep& news, Time now) {
  auto& strays = table_.strays[node];
  if (const auto stray = strays.find(wire::step_name(news.id())); stray != strays.end()) {
    if (news.event().has_done()) stray->second.stuck = news.event().done().stuck();
    if (!news.has_gone()) return;
    strays.erase(stray);
    is_behind_ = true;
    return;
  }
  const auto job = table_.allocated.find(news.id().job());
  if (job == table_.allocated.end()) return;
  Step& step = *job->second->allocation->step;
  step.on_news(node, news, now);
  is_behind_ = is_behind_ || step.is_behind() || step.is_over();
}

void JobManager::on_sample(const std::string& node, const wire::Sample& sample) {
  if (sample.gpus().empty()) return;
  for (auto& [id, job] : table_.allocated) job->allocation->step->note_gpu_use(node, sample);
}

// Events bring a pass of their own. Without one, a long queue on many nodes gets fewer.
void JobManager::tick(Time now) {
  constexpr size_t costly_pass = 20'000;
  for (auto& [id, job] : table_.allocated) job->allocation->step->tick(now);
  // An agent reads its GPUs each second, and reports each second.
  std::erase_if(table_.freed_gpus,
                [&](const auto& it) { return now > it.second + std::chrono::seconds(5); });
  if (!unreleased_.empty()) outbox_.sync_soon();
  const size_t queued = table_.all.size() - table_.allocated.size();
  if (retire_ended(now) || queued * roster_.all().size() <= costly_pass ||
      now >= last_pass_ + std::chrono::seconds(1))
    schedule_queue(now);
}

void JobManager::catch_up(Time now) {
  is_behind_ = false;
  retire_ended(now);
  schedule_queue(now);
}

// A job that a power cut could take off the record would run twice.
void JobManager::synced(bool has_succeeded) {
  for (const uint64_t id : std::exchange(unsynced_, {})) {
    if (has_succeeded || !table_.allocated.contains(id)) continue;
    table_.allocated.at(id)->allocation->step->refuse(Error(
        "its record cannot be synced to the head's disk", "look for disk errors there: dmesg"));
  }
  if (!has_succeeded) return;
  for (const auto& [node, id] : std::exchange(unreleased_, {})) {
    wire::ToStep order;
    *order.mutable_id() = id;
    order.set_release(true);
    outbox_.send(node, order);
  }
}

// True if any allocation was freed.
bool JobManager::retire_ended(Time now) {
  const size_t before = table_.allocated.size();
  // Backwards, so that a script can often end in the same pass as its jobs.
  for (auto next = table_.allocated.end(); next != table_.allocated.begin();) {
    const auto entry = std::prev(next);
    Job& job = *entry->second;
    Step& step = *job.allocation->step;
    if (step.is_behind()) step.advance();
    if (const auto reason = job.record.is_final() ? std::nullopt : table_.reason_from_parent(job))
      step.cancel(*reason, false);
    const size_t held = table_.allocated.size();
    if (step.is_over()) retire(job, now);
    if (table_.allocated.size() == held) next = entry;
  }
  return table_.allocated.size() != before;
}

// The nodes have the only other copy of the result, so they are released once it is on disk.
void JobManager::retire(Job& job, Time now) {
  const uint64_t id = job.record.id();
  Step& step = *job.allocation->step;
  if (!job.children.empty()) return;
  if (outbox_.awaits_room(id)) return keep_waiting(job, waiting_for_room);
  const bool is_news = !wire::has_ended(job.record);
  if (is_news) {
    std::optional<wire::Outcome> outcome = step.outcome();
    if (!restarts_after(*outcome, job.record, *job.spec))
      outcome = once_written(job, *outcome, now);
    if (!outcome) return;
    step.conclude(*outcome);
  }
  auto again = next_attempt(job.record, *job.spec);
  const bool saved = outbox_.save(again ? *again : job.record, true);
  // Viewers hear of the end even if a full disk keeps it off the record for now.
  if (saved || (is_news && !again)) outbox_.announce(again ? *again : job.record);
  if (!saved) return;
  if (const auto script = table_.allocated.find(job.allocation->within);
      script != table_.allocated.end())
    script->second->record.mutable_out_of_reach()->MergeFrom(job.record.out_of_reach());
  wire::is_task(id) ? outbox_.sync_soon() : step.release();
  for (const Step::Part& part : step.parts()) {
    if (wire::is_task(id) && !part.lost) unreleased_.emplace_back(part.node, step.id_of(part));
    if (part.place != nullptr) {
      for (const std::string& uuid : part.place->gpus()) table_.freed_gpus[{part.node, uuid}] = now;
    }
    if (part.stuck.empty()) continue;
    table_.strays[part.node][wire::step_name(step.id_of(part))] = {
        id, part.place != nullptr ? *part.place : wire::NodePlace(), part.stuck};
  }
  table_.allocated.erase(id);
  job.allocation.reset();
  if (!again) return remove(job);
  if (wire::is_task(id)) job.spec = table_.all.at(wire::whole_job(id)).array->task_spec();
  job.record = std::move(*again);
  job.queued_at = now;
  job.waits_for_slots = false;
}

// A job has not ended until its -o file is whole, and has not succeeded without it. Nothing while
// it waits for that, which a cancellation cuts short.
std::optional<wire::Outcome> JobManager::once_written(Job& job, wire::Outcome outcome, Time now) {
  const bool is_written = outbox_.finish_output(job.record, outcome);
  if (!job.idle_since) job.idle_since = now;
  const bool is_slow = now >= *job.idle_since + std::chrono::seconds(1);
  if (!is_written && !(is_slow && (job.record.is_final() || outcome.state() == wire::CANCELLED))) {
    if (is_slow) keep_waiting(job, "waiting to finish the file of -o");
    return std::nullopt;
  }
  if (outcome.state() != wire::SUCCEEDED) return outcome;
  if (!is_written) return cancelled("the file of -o was not whole yet");
  if (job.record.copy_failure().empty()) return outcome;
  job.record.set_is_final(true);
  return failed_to_run(Error("its ranks succeeded, but their output could not be written"));
}

// Once for each job, when its end is on record.
void JobManager::remove(Job& job) {
  const uint64_t id = job.record.id();
  if (!job.spec->notify().empty()) outbox_.notify(job.record, *job.spec);
  if (wire::is_task(id)) {
    Job& array = table_.all.at(wire::whole_job(id));
    array.array->count_end(job.record);
    tell_progress(array);
  }
  if (const auto script = table_.all.find(job.spec->script()); script != table_.all.end()) {
    script->second.children.erase(id);
    if (script->second.allocation) script->second.allocation->step->on_child_ended(job.record);
  }
  table_.all.erase(id);
}

void JobManager::cancel(uint64_t id, const std::string& reason, bool at_once, Time now) {
  const auto found = table_.all.find(id);
  if (found == table_.all.end()) return;
  if (!found->second.allocation && !abort(found->second, cancelled(reason)))
    throw Error("the job's record cannot be written", "free some disk space on the head");
  for (auto& [other, job] : table_.allocated) {
    if (other == id || wire::whole_job(other) == id) job->allocation->step->cancel(reason, at_once);
  }
  last_pass_ = {};
  tick(now);
}

void JobManager::signal(uint64_t id, int number) {
  const Job* const named = table_.find(id);
  if (named == nullptr || !wire::is_running(named->record))
    throw Error(fmt::format("job {} is not running", wire::job_label(id)), "beoctl jobs -a");
  for (auto& [other, job] : table_.allocated) {
    if (other == id || (wire::whole_job(other) == id && job->record.launched()))
      job->allocation->step->signal(number);
  }
}

void JobManager::note_awaited(uint64_t id) {
  for (auto& [other, job] : table_.allocated) {
    if (job->spec->is_script()) job->allocation->step->on_child_awaited(id);
  }
}

void JobManager::note_copy_failure(uint64_t id, const std::string& cause) {
  const bool is_active = table_.all.contains(id);
  auto ended = is_active ? std::nullopt : outbox_.load(id);
  if (!is_active && !ended) return;
  wire::Job& record = is_active ? table_.all.at(id).record : *ended;
  record.set_copy_failure(cause);
  if (is_active && wire::has_ended(record)) return;  // `retire` is still trying to save it
  outbox_.save(record, true);
  outbox_.announce(record);
}

}  // namespace beo::controller

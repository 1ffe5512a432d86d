#include "daemon/controller/jobs/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/runs/exec_run.h"
#include "daemon/controller/runs/rank_run.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_folder.h"

namespace beo::controller {

Holdings Dispatcher::use() const {
  Holdings holdings;
  for (const auto& [id, run] : runs_) {
    if (!runs_.contains(run->spec().script())) add_job(holdings, run->job());
  }
  for (const auto& [node, steps] : leftovers_) {
    for (const auto& [name, left] : steps) {
      holdings[node].add(left.place);
      if (!left.stuck.empty())
        holdings[node].note = fmt::format("job {}: {}", wire::job_label(left.job), left.stuck);
    }
  }
  return holdings;
}

void Dispatcher::add(wire::Job job, wire::JobSpec spec, Time now, std::string password) {
  const bool is_new = job.state() == wire::QUEUED;
  enter(std::move(job), std::move(spec), std::move(password), now);
  if (is_new && !paused_) schedule(now);
}

void Dispatcher::enter(wire::Job job, wire::JobSpec spec, std::string password, Time now) {
  if (job.state() == wire::RUNNING && !spec.has_array()) {
    add_run(std::move(job), std::move(spec), {}, now);
    return;
  }
  const uint64_t id = job.id();
  Queued& queued = queue_[id] = {std::move(job), std::move(spec), std::move(password), now};
  for (const std::string& other : queued.spec.after()) queued.after.push_back(std::stoull(other));
  if (!queued.spec.has_array()) return;
  TaskArray& array = queued.array.emplace(queued.spec);
  const wire::JobSpec of_tasks = task_spec(queued.spec);
  outbox_.each_task(id, [&](wire::Job task) {
    array.count_start(task);
    if (wire::has_ended(task)) return array.count_end(task);
    outbox_.announce(task);
    enter(std::move(task), of_tasks, {}, now);
  });
  tell_progress(queued);
  if (queued.job.state() == wire::RUNNING && queued.job.outcome().state() == wire::CANCELLED)
    mark_cancelled(id, queued.job.outcome().reason(), false);
}

Run& Dispatcher::add_run(wire::Job job, wire::JobSpec spec, std::string password, Time now) {
  const Run::Surroundings around{roster_, settings_, outbox_, now - outbox_.age_of(job)};
  std::unique_ptr<Run>& run = runs_[job.id()];
  if (spec.has_exec()) {
    run = std::make_unique<ExecRun>(std::move(job), std::move(spec), around, std::move(password));
  } else {
    run = std::make_unique<RankRun>(std::move(job), std::move(spec), around, now);
  }
  return *run;
}

void Dispatcher::set_paused(bool paused, Time now) {
  paused_ = paused;
  schedule(now);
}

void Dispatcher::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                             bool rebooted, Time now) {
  leftovers_.erase(node);
  for (const wire::StepId& id : steps) {
    const auto run = runs_.find(id.job());
    if (run == runs_.end() || !run->second->expects(node, id)) end_stale_step(node, id);
  }
  for (auto& [id, run] : runs_) run->node_linked(node, steps, rebooted, now);
  is_behind_ = true;
}

void Dispatcher::end_stale_step(const std::string& node, const wire::StepId& id) {
  Leftover& left = leftovers_[node][wire::step_name(id)] = {id.job()};
  const wire::Job job = outbox_.load(id.job()).value_or(wire::Job());
  for (const auto& place : job.placement().nodes()) {
    if (place.node() == node && id.role() == wire::RANKS && id.attempt() == job.attempt())
      left.place = place;
  }
  // A running job's step on the head may be 0.1.0's mpirun, whose end would end the job. `retire`
  // releases it.
  if (id.role() == wire::CHECKS && runs_.contains(id.job()) && id.attempt() == job.attempt())
    return;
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

void Dispatcher::node_removed(const std::string& node, Time now) {
  leftovers_.erase(node);
  for (auto& [id, run] : runs_) run->lose_node(node, Error("{host} was removed from the cluster"));
  retire_finished(now);
}

void Dispatcher::on_news(const std::string& node, const wire::FromStep& news, Time now) {
  auto& leftovers = leftovers_[node];
  if (const auto left = leftovers.find(wire::step_name(news.id())); left != leftovers.end()) {
    if (news.event().has_done()) left->second.stuck = news.event().done().stuck();
    if (!news.has_gone()) return;
    leftovers.erase(left);
    is_behind_ = true;
    return;
  }
  const auto run = runs_.find(news.id().job());
  if (run == runs_.end()) return;
  run->second->on_news(node, news, now);
  is_behind_ = is_behind_ || run->second->is_behind() || run->second->is_over();
}

void Dispatcher::catch_up(Time now) {
  if (!std::exchange(is_behind_, false)) return;
  for (auto& [id, run] : runs_) {
    if (run->is_behind()) run->advance();
  }
  retire_finished(now);
}

void Dispatcher::on_sample(const std::string& node, const wire::Sample& sample) {
  if (sample.gpus().empty()) return;
  for (auto& [id, run] : runs_) run->note_gpu_use(node, sample);
}

// Events bring a pass of their own. Without one, a long queue on many nodes gets fewer.
void Dispatcher::tick(Time now) {
  constexpr size_t dear_pass = 20'000;
  for (auto& [id, run] : runs_) run->tick(now);
  const bool is_dear = queue_.size() * roster_.all().size() > dear_pass;
  if (retire_ended(now) || !is_dear || now >= last_pass_ + std::chrono::seconds(1)) schedule(now);
}

bool Dispatcher::has_inner_jobs(const Run& run) const {
  const uint64_t id = run.job().id();
  return run.spec().is_script() &&
         (std::ranges::any_of(runs_,
                              [&](const auto& it) { return it.second->spec().script() == id; }) ||
          std::ranges::any_of(queue_,
                              [&](const auto& it) { return it.second.spec.script() == id; }));
}

void Dispatcher::end_jobs_of_ending_scripts() {
  const auto is_ending = [&](uint64_t script) {
    return script != 0 && (!runs_.contains(script) || runs_.at(script)->is_over() ||
                           runs_.at(script)->job().ending());
  };
  const std::string reason = "the job that started it is ending";
  for (auto& [id, run] : runs_) {
    if (is_ending(run->spec().script()) && !run->job().is_final()) run->cancel(reason, false);
  }
  for (auto& [id, queued] : queue_) {
    if (is_ending(queued.spec.script()) && !queued.job.has_outcome())
      *queued.job.mutable_outcome() = cancelled(reason);
  }
}

// Steps are the only other copy of the result, so they are released once it is on disk.
bool Dispatcher::retire(Run& run, Time now) {
  if (!run.is_over() || has_inner_jobs(run)) return false;
  const bool is_news = !wire::has_ended(run.job());
  run.conclude();
  const auto again = next_attempt(run.job(), run.spec());
  const bool saved = outbox_.save(again ? *again : run.job(), true);
  if (again ? saved : is_news) outbox_.announce(again ? *again : run.job());
  if (!saved) return false;
  if (runs_.contains(run.spec().script()))
    runs_.at(run.spec().script())->note_out_of_reach(run.job());
  run.release();
  wire::ToStep order;
  order.set_release(true);
  *order.mutable_id() = run.id_of({});
  if (leftovers_[roster_.head().name()].contains(wire::step_name(order.id())))
    outbox_.send(roster_.head().name(), order);
  for (const Run::Part& part : run.parts()) {
    if (part.stuck.empty()) continue;
    leftovers_[part.node][wire::step_name(run.id_of(part))] = {
        run.job().id(), part.place != nullptr ? *part.place : wire::NodePlace(), part.stuck};
  }
  if (again) {
    enter(*again, run.spec(), {}, now);
  } else {
    close_account(run.job(), run.spec());
  }
  return true;
}

// True if any run has gone.
bool Dispatcher::retire_ended(Time now) {
  end_jobs_of_ending_scripts();
  const size_t before = runs_.size();
  for (auto run = runs_.begin(); run != runs_.end();) {
    run = retire(*run->second, now) ? runs_.erase(run) : std::next(run);
  }
  return runs_.size() != before;
}

void Dispatcher::retire_finished(Time now) {
  retire_ended(now);
  schedule(now);
}

void Dispatcher::cancel(uint64_t id, const std::string& reason, bool at_once, Time now) {
  mark_cancelled(id, reason, at_once);
  last_pass_ = {};
  tick(now);
}

void Dispatcher::mark_cancelled(uint64_t id, const std::string& reason, bool at_once) {
  if (const auto run = runs_.find(id); run != runs_.end())
    return run->second->cancel(reason, at_once);
  const auto entry = queue_.find(id);
  if (entry == queue_.end()) return;
  Queued& queued = entry->second;
  if (!queued.job.has_outcome()) {
    wire::Job job = queued.job;
    *job.mutable_outcome() = cancelled(reason);
    job.set_ending(true);
    if (!outbox_.save(job, queued.array.has_value()) && !wire::is_task(id))
      throw Error("the job's record cannot be written", "free some disk space on the head");
    queued.job = std::move(job);
  }
  if (!queued.array) return;
  outbox_.announce(queued.job);
  for (const uint64_t task : queued.array->active()) mark_cancelled(task, reason, at_once);
}

void Dispatcher::signal(uint64_t id, int number) {
  if (const auto run = runs_.find(id); run != runs_.end()) return run->second->signal(number);
  const wire::Job* const array = find(id);
  if (array == nullptr || array->state() != wire::RUNNING)
    throw Error(fmt::format("job {} is not running", wire::job_label(id)), "beoctl jobs -a");
  for (auto& [task, run] : runs_) {
    if (wire::whole_job(task) == id && run->job().launched()) run->signal(number);
  }
}

void Dispatcher::note_copy_failure(uint64_t id, const std::string& cause) {
  const auto run = runs_.find(id);
  if (run != runs_.end()) run->second->note_copy_failure(cause);
  if (const auto queued = queue_.find(id); queued != queue_.end())
    queued->second.job.set_copy_failure(cause);
  auto job = find(id) != nullptr ? *find(id) : outbox_.load(id);
  if (!job) return;
  job->set_copy_failure(cause);
  outbox_.save(*job, true);
  outbox_.announce(*job);
}

const wire::Job* Dispatcher::find(uint64_t id) const {
  if (const auto run = runs_.find(id); run != runs_.end()) return &run->second->job();
  const auto queued = queue_.find(id);
  return queued == queue_.end() ? nullptr : &queued->second.job;
}

const wire::JobSpec* Dispatcher::spec_of_running(uint64_t id) const {
  return runs_.contains(id) ? &runs_.at(id)->spec() : nullptr;
}

std::vector<const wire::Job*> Dispatcher::queued_with_helpers() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, queued] : queue_) {
    if (queued.spec.has_helper() && queued.job.state() == wire::QUEUED) jobs.push_back(&queued.job);
  }
  return jobs;
}

std::vector<wire::JobProcesses> Dispatcher::processes() const {
  std::vector<wire::JobProcesses> all;
  for (const auto& [id, run] : runs_) {
    for (const Run::Part& part : run->parts()) {
      if (part.processes && !part.is_settled()) all.push_back(*part.processes);
    }
  }
  return all;
}

std::vector<const wire::Job*> Dispatcher::first_queued(size_t most) const {
  std::vector<const wire::Job*> jobs;
  for (auto it = queue_.begin(); it != queue_.end() && jobs.size() < most; ++it) {
    if (it->second.job.state() == wire::QUEUED && !wire::is_task(it->first))
      jobs.push_back(&it->second.job);
  }
  return jobs;
}

size_t Dispatcher::queued() const {
  return std::ranges::count_if(queue_, [](const auto& it) {
    return it.second.job.state() == wire::QUEUED && !wire::is_task(it.first);
  });
}

std::vector<const wire::Job*> Dispatcher::running() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, run] : runs_) {
    if (!wire::has_ended(run->job()) && !wire::is_task(id)) jobs.push_back(&run->job());
  }
  for (const auto& [id, queued] : queue_) {
    if (queued.job.state() == wire::RUNNING) jobs.push_back(&queued.job);
  }
  std::ranges::sort(jobs, {}, &wire::Job::id);
  return jobs;
}

}  // namespace beo::controller

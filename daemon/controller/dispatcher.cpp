#include "daemon/controller/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "daemon/controller/exec_run.h"
#include "daemon/controller/rank_run.h"
#include "daemon/controller/step_spec.h"
#include "lib/mpi/hydra.h"
#include "lib/schedule/shares.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/share_facts.h"
#include "lib/wire/step_folder.h"

namespace beo::controller {
namespace {

std::vector<float> core_load(const Node& node) {
  std::map<uint32_t, float> by_cpu;
  for (const auto& cpu : node.sample.cpus()) {
    by_cpu[cpu.cpu()] = (cpu.user_percent() + cpu.system_percent()) / 100;
  }
  std::vector<float> load;
  for (const auto& core : node.record.topology().cores()) {
    float busy = 0;
    for (const uint32_t cpu : core.cpus()) busy += by_cpu[cpu];
    load.push_back(std::min(busy, 1.0F));
  }
  return load;
}

std::string behind(uint64_t job) { return fmt::format("waiting for slots behind job {}", job); }

void take_slots(std::vector<NodeView>& nodes, const wire::Placement& placement) {
  for (const auto& place : placement.nodes()) {
    std::erase_if(std::ranges::find(nodes, place.node(), &NodeView::name)->free_slots,
                  [&](uint32_t slot) { return std::ranges::binary_search(place.slots(), slot); });
  }
}

}  // namespace

std::map<std::string, Dispatcher::Use> Dispatcher::use() const {
  std::map<std::string, Use> by_node;
  for (const auto& [id, run] : runs_) {
    for (const auto& place : run->job().placement().nodes()) {
      by_node[place.node()].slots.insert(place.slots().begin(), place.slots().end());
      by_node[place.node()].jobs.push_back(id);
    }
  }
  for (const auto& [node, steps] : leftovers_) {
    for (const auto& [name, left] : steps) {
      by_node[node].slots.insert(left.slots.begin(), left.slots.end());
      if (!left.stuck.empty()) by_node[node].note = fmt::format("job {}: {}", left.job, left.stuck);
    }
  }
  return by_node;
}

std::vector<NodeView> Dispatcher::views(Time now) const {
  auto used = use();
  std::vector<NodeView> views;
  for (const Node* node : roster_.all()) {
    NodeView view{node->name(),
                  node->linked,
                  node->record.drained(),
                  node->record.kind() == wire::PRACTICE,
                  node->slots(),
                  {},
                  &node->record.topology(),
                  core_load(*node)};
    view.expected_back =
        !node->linked && !view.drained && now - node->heard < Millis(settings_.lost_after_ms());
    view.remote = node->is_remote();
    view.architecture = node->record.architecture();
    for (const auto& [path, verdict] : node->shares) {
      if (wire::is_bad(verdict.state())) view.bad_shares.push_back({&verdict});
    }
    const auto& taken = used[node->name()].slots;
    for (uint32_t slot = 0; slot < static_cast<uint32_t>(view.slots); ++slot) {
      if (!taken.contains(slot)) view.free_slots.push_back(slot);
    }
    views.push_back(std::move(view));
  }
  tolerate_common_flaws(views);
  return views;
}

Decision Dispatcher::plan(const wire::Demand& demand, Time now) const {
  std::vector<NodeView> nodes = views(now);
  for (NodeView& node : nodes) {
    if (wanted_by_.contains(node.name)) node.free_slots.clear();
  }
  return place(demand, nodes);
}

void Dispatcher::add(wire::Job job, wire::JobSpec spec, Time now, std::string password) {
  if (job.state() == wire::RUNNING) {
    add_run(std::move(job), std::move(spec), {}, now);
  } else {
    const uint64_t id = job.id();
    queue_[id] = {std::move(job), std::move(spec), std::move(password)};
    schedule(now);
  }
}

Run& Dispatcher::add_run(wire::Job job, wire::JobSpec spec, std::string password, Time now) {
  const Run::Surroundings around{roster_, settings_, outbox_};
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

// First come, first served on each node: a waiting job keeps later ones off the nodes it wants.
void Dispatcher::schedule(Time now) {
  wanted_by_.clear();
  if (paused_ || queue_.empty()) return;
  std::vector<NodeView> nodes = views(now);
  const auto usable = std::ranges::count_if(
      nodes, [](const NodeView& node) { return node.linked && !node.drained; });
  std::string behind_the_first;
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto queued = next++;
    const wire::Demand& demand = queued->second.spec.demand();
    // With every node spoken for, the rest of a long queue need not be placed to know its fate.
    if (usable > 0 && std::ssize(wanted_by_) == usable && queued->second.wants_slots &&
        demand.include().empty() && demand.exclude().empty() && demand.layout().empty()) {
      if (behind_the_first.empty())
        behind_the_first = behind(std::ranges::min(wanted_by_ | std::views::values));
      keep_waiting(queued->second, behind_the_first);
      continue;
    }
    try {
      const Decision decision = place(demand, nodes, !queued->second.job.wait_reason().empty());
      if (const auto* const wait = std::get_if<Wait>(&decision)) {
        wait_in_line(queued->second, *wait, nodes);
      } else if (start(queued, std::get<wire::Placement>(decision), now)) {
        take_slots(nodes, std::get<wire::Placement>(decision));
      }
    } catch (const Error& error) {  // its nodes have been removed since
      end_queued(queued, failed_to_run(error));
    }
  }
}

void Dispatcher::wait_in_line(Queued& queued, const Wait& wait, std::vector<NodeView>& nodes) {
  const uint64_t id = queued.job.id();
  uint64_t ahead = id;
  for (const std::string& name : wait.wanted) {
    const auto [entry, is_first] = wanted_by_.try_emplace(name, id);
    if (is_first) std::ranges::find(nodes, name, &NodeView::name)->free_slots.clear();
    ahead = std::min(ahead, entry->second);
  }
  queued.wants_slots = !wait.wanted.empty();
  keep_waiting(queued, ahead == id ? wait.reason : behind(ahead));
}

bool Dispatcher::start(Queue::iterator queued, const wire::Placement& placement, Time now) {
  wire::Job job = queued->second.job;
  wire::JobSpec& spec = queued->second.spec;
  if (has_head_step(job, spec) && !roster_.head().linked) {
    keep_waiting(queued->second, "the head's agent, which takes part in each launch, is down");
    return false;
  }
  job.set_state(wire::RUNNING);
  job.clear_wait_reason();
  *job.mutable_placement() = placement;
  job.set_machinefile(hydra::machinefile(placement));
  outbox_.stamp(job);
  if (!outbox_.save(job, true)) {
    keep_waiting(queued->second, "the head's disk is full");
    return false;
  }
  Run& run = add_run(std::move(job), std::move(spec), std::move(queued->second.password), now);
  queue_.erase(queued);
  run.start();
  outbox_.announce(run.job());
  return true;
}

void Dispatcher::keep_waiting(Queued& queued, const std::string& reason) {
  if (queued.job.wait_reason() == reason) return;
  queued.job.set_wait_reason(reason);
  outbox_.announce(queued.job);
}

bool Dispatcher::end_queued(Queue::iterator queued, const wire::Outcome& outcome) {
  wire::Job job = queued->second.job;
  job.set_state(outcome.state());
  job.clear_wait_reason();
  *job.mutable_outcome() = outcome;
  outbox_.stamp(job);
  if (!outbox_.save(job, true)) return false;
  queue_.erase(queued);
  outbox_.announce(job);
  return true;
}

void Dispatcher::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                             bool rebooted, Time now) {
  leftovers_.erase(node);
  for (const wire::StepId& id : steps) {
    const auto run = runs_.find(id.job());
    if (run == runs_.end() || !run->second->expects(node, id)) end_stale_step(node, id);
  }
  for (auto& [id, run] : runs_) run->node_linked(node, steps, rebooted, now);
  retire_finished(now);
}

void Dispatcher::end_stale_step(const std::string& node, const wire::StepId& id) {
  Leftover& left = leftovers_[node][wire::step_name(id)] = {id.job()};
  const wire::Job job = outbox_.load(id.job()).value_or(wire::Job());
  for (const auto& place : job.placement().nodes()) {
    if (place.node() == node && id.role() == wire::RANKS) {
      left.slots.assign(place.slots().begin(), place.slots().end());
    }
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
    return schedule(now);
  }
  const auto run = runs_.find(news.id().job());
  if (run == runs_.end()) return;
  run->second->on_news(node, news, now);
  if (run->second->is_over()) retire_finished(now);
}

void Dispatcher::tick(Time now) {
  for (auto& [id, run] : runs_) run->tick(now);
  retire_finished(now);
}

// Steps are the only other copy of the result, so they are released once it is on disk.
bool Dispatcher::retire(Run& run) {
  if (!run.is_over()) return false;
  const bool is_news = !wire::has_ended(run.job());
  run.conclude();
  const bool saved = outbox_.save(run.job(), true);
  if (is_news) outbox_.announce(run.job());
  if (!saved) return false;
  run.release();
  for (const Run::Part& part : run.parts()) {
    if (part.stuck.empty()) continue;
    Leftover& left = leftovers_[part.node][wire::step_name(run.id_of(part))];
    left = {run.job().id(), {}, part.stuck};
    if (part.place != nullptr)
      left.slots.assign(part.place->slots().begin(), part.place->slots().end());
  }
  return true;
}

void Dispatcher::retire_finished(Time now) {
  for (auto run = runs_.begin(); run != runs_.end();) {
    run = retire(*run->second) ? runs_.erase(run) : std::next(run);
  }
  schedule(now);
}

void Dispatcher::cancel(uint64_t id, const std::string& reason, bool at_once, Time now) {
  if (const auto queued = queue_.find(id); queued != queue_.end()) {
    if (!end_queued(queued, cancelled(reason))) {
      throw Error("the job's record cannot be written", "free some disk space on the head");
    }
  } else if (const auto run = runs_.find(id); run != runs_.end()) {
    run->second->cancel(reason, at_once);
  }
  tick(now);
}

void Dispatcher::signal(uint64_t id, int number) {
  const auto run = runs_.find(id);
  if (run == runs_.end()) throw Error(fmt::format("job {} is not running", id), "beoctl jobs -a");
  run->second->signal(number);
}

void Dispatcher::note_copy_failure(uint64_t id, const std::string& cause) {
  const auto run = runs_.find(id);
  if (run != runs_.end()) run->second->note_copy_failure(cause);
  auto job = run != runs_.end() ? run->second->job() : outbox_.load(id);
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

std::vector<const wire::Job*> Dispatcher::queued_with_helpers() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, queued] : queue_) {
    if (queued.spec.has_helper()) jobs.push_back(&queued.job);
  }
  return jobs;
}

std::vector<wire::JobProcesses> Dispatcher::processes() const {
  std::vector<wire::JobProcesses> all;
  for (const auto& [id, run] : runs_) {
    for (const Run::Part& part : run->parts()) {
      if (part.processes && !part.done && !part.lost) all.push_back(*part.processes);
    }
  }
  return all;
}

std::vector<const wire::Job*> Dispatcher::first_queued(size_t most) const {
  std::vector<const wire::Job*> jobs;
  for (auto it = queue_.begin(); it != queue_.end() && jobs.size() < most; ++it)
    jobs.push_back(&it->second.job);
  return jobs;
}

std::vector<const wire::Job*> Dispatcher::running() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, run] : runs_) {
    if (!wire::has_ended(run->job())) jobs.push_back(&run->job());
  }
  return jobs;
}

}  // namespace beo::controller

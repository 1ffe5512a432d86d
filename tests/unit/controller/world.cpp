#include "tests/unit/controller/world.h"

#include <algorithm>

namespace beo::controller {

World::World(unsigned seed) : random_(seed) {
  settings_.set_down_after_ms(5000);
  settings_.set_lost_after_ms(60'000);
  for (int i = 0; i < 3; ++i) {
    wire::NodeRecord record;
    record.set_name("n" + std::to_string(i));
    record.set_kind(i == 0 ? wire::HEAD : wire::REMOTE);
    for (int core = 0; core < 2 + i; ++core) record.mutable_topology()->add_cores()->add_cpus(core);
    machines_[roster_.add(record, now_).name()];
  }
  restart_controller();
}

void World::restart_controller() {
  for (auto& [name, machine] : machines_) {
    unlink(name);
    roster_.find(name)->heard = now_;
  }
  dispatcher_ = std::make_unique<Dispatcher>(roster_, settings_, *this);
  for (const auto& [id, spec] : specs_) {
    if (!wire::has_ended(records_[id])) dispatcher_->add(records_[id], spec, now_);
  }
  dispatcher_->set_paused(false, now_);
}

void World::submit() {
  const uint64_t id = specs_.size() + 1;
  records_[id].set_id(id);
  records_[id].set_attempt(1);
  specs_[id].mutable_demand()->set_ranks(1 + pick(10));
  if (pick(3) != 0) specs_[id].set_mpi("any");
  if (pick(3) == 0) specs_[id].add_share_paths("/mirror");
  const bool all_up = std::ranges::all_of(roster_.all(), &Node::linked);
  if (all_up && pick(3) == 0) {
    records_[id].set_is_exec(true);
    specs_[id].clear_mpi();
    specs_[id].clear_share_paths();
    specs_[id].mutable_exec()->set_fanout(pick(3));
    specs_[id].mutable_demand()->set_everywhere(true);
  } else {
    if (pick(4) == 0) specs_[id].set_restarts(1 + pick(2));
    if (pick(4) == 0) specs_[id].mutable_array()->add_ranges()->set_last(pick(4));
    if (pick(2) == 0) specs_[id].set_time_limit_ms(1000 << pick(8));
  }
  specs_[id].set_notify("true");
  wanted_codes_[id] = pick(4) == 0 ? 3 : 0;
  dispatcher_->add(records_[id], specs_[id], now_);
}

void World::send(const std::string& node, const wire::ToStep& order) {
  if (roster_.find(node)->linked) machines_[node].orders.push_back(order);
}

void World::each_task(uint64_t array, const std::function<void(wire::Job)>& visit) {
  for (const auto& [id, job] : records_) {
    if (wire::is_task(id) && wire::whole_job(id) == array) visit(job);
  }
}

bool World::save(const wire::Job& job, bool /*durable*/) {
  EXPECT_FALSE(records_.contains(job.id()) && wire::has_ended(records_[job.id()]))
      << "job " << job.id() << " changed after its end";
  if (!disk_full_) records_[job.id()] = job;
  return !disk_full_;
}

void World::link(const std::string& node) {
  Machine& machine = machines_[node];
  if (std::exchange(roster_.find(node)->linked, true)) return;
  std::vector<wire::StepId> ids;
  for (const auto& [name, step] : machine.steps) {
    ids.push_back(step.id);
    for (const auto& event : step.events) {
      wire::FromStep news;
      *news.mutable_event() = event;
      tell(node, news, step.id);
    }
  }
  dispatcher_->node_linked(node, ids, std::exchange(machine.rebooted, false), now_);
}

void World::unlink(const std::string& node) {
  if (std::exchange(roster_.find(node)->linked, false)) roster_.find(node)->heard = now_;
  machines_[node].orders.clear();
  machines_[node].news.clear();
}

void World::tell(const std::string& node, wire::FromStep news, const wire::StepId& id) {
  *news.mutable_id() = id;
  if (roster_.find(node)->linked) machines_[node].news.push_back(news);
}

void World::report(const std::string& node, Step& step, const wire::StepEvent& event) {
  wire::FromStep news;
  *news.mutable_event() = step.events.emplace_back(event);
  tell(node, news, step.id);
}

void World::prepare(const std::string& node, Step& step, bool has_expectation) {
  const bool waits = step.id.role() == wire::RANKS && !step.spec.job().share_paths().empty();
  if ((waits && !has_expectation) || std::exchange(step.ready, true)) return;
  wire::StepEvent event;
  if (step.id.role() == wire::CHECKS) {
    event.mutable_expectation();
    report(node, step, event);
  }
  event.set_ready(true);
  report(node, step, event);
}

void World::start_ranks(const std::string& node, Step& step) {
  if (!step.ready) {
    wire::StepEvent event;
    event.mutable_breakdown()->set_code(125);
    return report(node, step, event);
  }
  if (std::exchange(step.started, true)) return;
  const auto& slots = step.spec.place().slots();
  for (const auto& [name, other] : machines_[node].steps) {
    if (other.running.empty()) continue;
    EXPECT_EQ(std::ranges::find_first_of(slots, other.spec.place().slots()), slots.end())
        << "job " << step.id.job() << " shares a core with job " << other.id.job();
  }
  for (const auto& rank : step.spec.place().ranks()) {
    if (const int fanout = step.spec.job().exec().fanout(); fanout != 0 && !has_been_harmed_) {
      const auto runs_it = [&](const auto& machine) {
        const auto other = machine.second.steps.find(wire::step_name(step.id));
        return other != machine.second.steps.end() && !other->second.running.empty();
      };
      EXPECT_LT(std::ranges::count_if(machines_, runs_it), fanout) << "job " << step.id.job();
    }
    EXPECT_TRUE(ever_started_.emplace(step.id.job(), step.id.attempt(), rank.rank()).second)
        << "job " << step.id.job() << " ran twice";
    step.running.push_back(rank.rank());
  }
}

void World::end_rank(const std::string& node, Step& step, bool victim) {
  wire::StepEvent event;
  wire::RankExit& exit = *event.mutable_exit();
  exit.set_rank(step.running.back());
  exit.set_victim(victim);
  exit.set_exit_code(victim ? 143 : exit.rank() == 0 ? wanted_code(step.id.job()) : 0);
  step.running.pop_back();
  report(node, step, event);
  if (victim || !step.spec.job().has_exec()) return;
  event.mutable_done();
  step.done = true;
  report(node, step, event);
}

void World::remove_step(const std::string& node, const std::string& name) {
  wire::FromStep news;
  news.mutable_gone();
  tell(node, news, machines_[node].steps[name].id);
  machines_[node].steps.erase(name);
}

void World::obey(const std::string& node, const wire::ToStep& order) {
  auto& steps = machines_[node].steps;
  const std::string name = wire::step_name(order.id());
  if (order.has_start()) steps.try_emplace(name, Step{order.id(), order.start()});
  if (!steps.contains(name)) return;
  Step& step = steps[name];
  if (order.has_release() || order.has_let_finish()) return remove_step(node, name);
  if (step.done) return;
  if (order.has_start() || order.has_expectation()) prepare(node, step, order.has_expectation());
  if (order.has_go()) start_ranks(node, step);
  if (!order.has_stop()) return;
  while (!step.running.empty()) end_rank(node, step, true);
  wire::StepEvent event;
  event.mutable_done();
  step.done = true;
  report(node, step, event);
}

void World::progress() {
  const std::string node = any_node();
  Machine& machine = machines_[node];
  const int choice = pick(20);
  if (pick(3) == 0) dispatcher_->catch_up(now_);
  if (choice == 0) link(node);
  if (choice < 9 && !machine.orders.empty()) {
    const wire::ToStep order = machine.orders.front();
    machine.orders.pop_front();
    obey(node, order);
  } else if (choice < 18 && !machine.news.empty()) {
    const wire::FromStep news = machine.news.front();
    machine.news.pop_front();
    dispatcher_->on_news(node, news, now_);
  } else if (choice == 19) {
    for (auto& [name, step] : machine.steps) {
      if (!step.running.empty() && pick(2) == 0) end_rank(node, step, false);
    }
  }
}

void World::pass_time(Millis time) { dispatcher_->tick(now_ += time); }

void World::harmless_fault() { pick(3) == 0 ? restart_controller() : unlink(any_node()); }

void World::harmful_fault() {
  has_been_harmed_ = true;
  const std::string node = any_node();
  Machine& machine = machines_[node];
  const int choice = pick(5);
  if (choice == 0) {
    unlink(node);
    machine.steps.clear();
    machine.rebooted = true;
  } else if (choice == 1) {
    unlink(node);
    pass_time(Millis(61'000));
  } else if (choice == 2 && !machine.steps.empty()) {
    remove_step(
        node,
        std::string(std::next(machine.steps.begin(), pick(std::ssize(machine.steps)))->first));
  } else if (choice == 3 && !disk_full_) {
    dispatcher_->cancel(1 + pick(std::ssize(specs_) + 1), "test", pick(2) == 0, now_);
  } else {
    disk_full_ = pick(3) == 0;
  }
}

void World::settle() {
  disk_full_ = false;
  for (int round = 0;
       round < 1000 && (steps_left() != 0 || slots_taken() != 0 ||
                        !std::ranges::all_of(
                            records_, [](const auto& it) { return wire::has_ended(it.second); }));
       ++round) {
    for (const auto& [name, machine] : machines_) link(name);
    for (int i = 0; i < 300; ++i) progress();
    pass_time(Millis(250));
  }
}

size_t World::steps_left() const {
  size_t count = 0;
  for (const auto& [name, machine] : machines_) count += machine.steps.size();
  return count;
}

size_t World::slots_taken() const {
  size_t count = 0;
  for (const auto& [name, use] : dispatcher_->use()) count += use.slots.size();
  return count;
}

}  // namespace beo::controller

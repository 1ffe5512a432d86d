#include "tests/unit/controller/world.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {

World::World(unsigned seed) : random_(seed) {
  settings_.set_down_after_ms(5000);
  settings_.set_lost_after_ms(60'000);
  settings_.set_log_job_bytes(1 << 30);
  settings_.set_log_total_bytes(1 << 30);
  settings_.set_log_max_age_ms(1 << 30);
  settings_.add_share_paths("/mirror");
  for (int i = 0; i < 3; ++i) {
    wire::NodeRecord record;
    const std::string name = "n" + std::to_string(i);
    record.set_name(name);
    record.set_kind(i == 0 ? wire::HEAD : wire::REMOTE);
    record.mutable_topology()->set_memory_bytes(1 << 30);
    for (int core = 0; core < 4; ++core) record.mutable_topology()->add_cores()->add_cpus(core);
    roster_.add(record, now_);
    nodes_[name].on_start = [this, name](const NodeStep& step) { check_start(name, step); };
  }
  nodes_["n1"].is_picky = true;
  kill_controller();
  for (const auto& [name, node] : nodes_) link(name);
}

uint64_t World::submit(wire::JobSpec spec, Program program, uint64_t caller) {
  spec.mutable_command()->add_argv("program");
  spec.set_notify("true");
  spec.mutable_stdio()->set_no_input(program.input.empty());
  spec.mutable_stdio()->set_input(wire::FROM_PIPE);
  if (caller != 0)
    spec.set_calling_step("/agents/cluster-n0/steps/" + wire::job_label(caller) + ".1.ranks");
  const Submissions submissions{*jobs_, store_, *sessions_, roster_, settings_, "cluster"};
  const uint64_t id = submissions.submit(spec, {}, "", now_).id();
  viewers.try_emplace(id, id, program.input);
  children_.emplace(caller, id);
  programs_[id] = std::move(program);
  return id;
}

// Another takes its place at once, with nothing but the store and the logs.
void World::kill_controller() {
  for (auto& [name, node] : nodes_) {
    cut_link(name);
    roster_.find(name)->heard = now_;
  }
  for (auto* const clients : {&viewers, &files}) {
    for (auto& [job, client] : *clients) client.disconnect(nullptr);
  }
  // No such process exists, so every writer counts as dead within two ticks, and is replaced.
  const auto start_writer = [this](uint64_t job, const wire::OutputCursor& cursor) {
    SimulatedClient& writer = files.try_emplace(job, job, "").first->second;
    writer.disconnect(sessions_.get());
    writer.become_writer(cursor);
    return INT32_MAX;
  };
  sessions_ = std::make_unique<Sessions>(folder_, store_, settings_,
                                         std::bind_front(&World::send, this), start_writer);
  jobs_ = std::make_unique<JobManager>(roster_, settings_, static_cast<Outbox&>(*this));
  store_.each_job(true, 0, [this](const wire::Job& job) {
    sessions_->open_active(job, store_.spec(job.id()), now_);
    jobs_->add(job, store_.spec(job.id()), now_);
    return true;
  });
  sessions_->recover();
  jobs_->set_paused(false, now_);
}

void World::link(const std::string& name) {
  SimulatedNode& node = nodes_[name];
  if (std::exchange(roster_.find(name)->linked, true)) return;
  jobs_->node_linked(name, node.link(), std::exchange(node.has_rebooted, false), now_);
  sessions_->node_linked(name);
}

void World::cut_link(const std::string& node) {
  if (std::exchange(roster_.find(node)->linked, false)) roster_.find(node)->heard = now_;
  nodes_[node].unlink();
}

void World::reboot(const std::string& node) {
  if (node == "n0") kill_controller();
  cut_link(node);
  nodes_[node].steps.clear();
  nodes_[node].has_rebooted = true;
}

void World::kill_a_step(const std::string& name) {
  SimulatedNode& node = nodes_[name];
  if (node.steps.empty()) return;
  node.kill_step(std::string(std::next(node.steps.begin(), pick(std::ssize(node.steps)))->first));
}

void World::send(const std::string& node, const wire::ToStep& order) {
  if (roster_.find(node)->linked) nodes_[node].orders.push_back(order);
}

bool World::save(const wire::Job& job, bool durable) {
  EXPECT_FALSE(wire::has_ended(store_.job(job.id()).value_or(wire::Job())))
      << "job " << wire::job_label(job.id()) << " changed after its end";
  if (job.state() == wire::SUCCEEDED && files.contains(job.id()))
    EXPECT_EQ(files.at(job.id()).lines, log_of(job.id())) << "it ended before its -o was whole";
  if (!disk_is_full_) store_.save_job(job, durable);
  return !disk_is_full_;
}

int64_t World::wall_clock() const {
  return start_ms_ + std::chrono::duration_cast<Millis>(now_ - Time()).count();
}

void World::stamp(wire::Job& job) {
  if (!wire::has_ended(job)) return job.set_started_ms(wall_clock());
  job.set_ended_ms(wall_clock());
  sessions_->stamp(job);
}

Millis World::age_of(const wire::Job& job) { return Millis(wall_clock() - job.started_ms()); }

void World::each_task(uint64_t array, const std::function<void(wire::Job)>& visit) {
  for (wire::Job& task : tasks(array)) visit(std::move(task));
}

void World::check_start(const std::string& node, const NodeStep& step) {
  const uint64_t job = step.id.job();
  const wire::JobSpec& wanted = step.spec.job();
  SCOPED_TRACE("the start of " + wire::step_name(step.id) + " on " + node);
  EXPECT_TRUE(ever_started_.emplace(job, step.id.attempt(), node).second) << "it ran twice";
  const wire::JobSpec whole = spec(job);
  for (const std::string& other : whole.after()) {
    if (const auto before = store_.job(std::stoull(other)))
      EXPECT_EQ(before->state(), wire::SUCCEEDED) << "it was to follow " << other;
  }
  const auto& slots = step.spec.place().slots();
  uint32_t peers = 0;
  for (const auto& [where, other_node] : nodes_) {
    for (const auto& [name, other] : other_node.steps) {
      if (!other.is_live()) continue;
      const bool is_itself = other.id.job() == job;
      if (is_itself) EXPECT_EQ(other.id.attempt(), step.id.attempt()) << "two attempts run";
      peers += is_itself ? 1 : 0;
      if (where != node) continue;
      const auto& others = other.spec.place().slots();
      if (other.id.job() == wanted.script()) {
        EXPECT_TRUE(std::ranges::includes(std::set(others.begin(), others.end()),
                                          std::set(slots.begin(), slots.end())))
            << "it is outside its script's slots";
      } else if (!is_within(other.spec.job(), job) && !is_within(wanted, other.id.job())) {
        EXPECT_EQ(std::ranges::find_first_of(slots, others), slots.end())
            << "it shares a core with " << name;
      }
    }
  }
  if (wanted.exec().fanout() != 0 && !has_lost_a_node_) EXPECT_LT(peers, wanted.exec().fanout());
}

bool World::is_within(const wire::JobSpec& inner, uint64_t script) const {
  return inner.script() != 0 &&
         (inner.script() == script || is_within(spec(inner.script()), script));
}

// The last rank that runs prints a line, or ends if it can.
void World::run_ranks(SimulatedNode& node, NodeStep& step) {
  const uint64_t job = step.id.job();
  const uint32_t rank = step.ranks.back();
  const Program program = programs_.at(wire::whole_job(job));
  if (pick(2) == 0 && step.last_sequence < 6) {
    const std::string line =
        fmt::format("{} rank {} line {}\n", wire::step_name(step.id), rank, step.last_sequence);
    return node.print(step, rank, printed[job].emplace_back(line));
  }
  if (program.script && scripts_run_.emplace(job, step.id.attempt()).second)
    return program.script(job);
  const auto is_its_child = [&](const auto& it) { return it.second.spec->script() == job; };
  if (program.waits || (!program.abandons && std::ranges::any_of(jobs_->table().all, is_its_child)))
    return;
  if (program.script && !program.abandons) {
    for (auto child = children_.lower_bound(job); child != children_.upper_bound(job); ++child)
      jobs_->note_awaited(child->second);
  }
  if (!program.input.empty() && (rank == 0 || step.spec.job().has_exec())) {
    if (!step.input_has_ended) return;
    EXPECT_EQ(step.input, program.input) << "the input of " << wire::step_name(step.id);
  }
  if (rank == 0 && program.overruns) return node.time_out(step);
  node.end_rank(step, rank == 0 ? program.code : 0);
}

void World::run_a_client(std::map<uint64_t, SimulatedClient>& clients) {
  for (auto& [job, client] : clients) {
    if (client.is_idle() || pick(2) == 0) continue;
    if (client.act(*sessions_, record(job))) jobs_->catch_up(now_);
  }
}

void World::progress() {
  const std::string name = any_node();
  SimulatedNode& node = nodes_[name];
  const int choice = pick(24);
  if (jobs_->is_behind() && pick(3) == 0) jobs_->catch_up(now_);
  if (std::exchange(is_sync_due_, false)) jobs_->synced(can_sync);
  if (choice == 0) link(name);
  if (choice < 9 && !node.orders.empty()) {
    node.obey_next(now_);
  } else if (choice < 18 && !node.news.empty()) {
    wire::FromStep news = std::move(node.news.front());
    node.news.pop_front();
    news.has_output() || news.has_input_taken() ? sessions_->on_news(name, news)
                                                : jobs_->on_news(name, news, now_);
  } else if (choice >= 22) {
    run_a_client(choice == 22 ? viewers : files);
  } else if (choice >= 20) {
    for (auto& [step_name, step] : node.steps) {
      if (!step.ranks.empty() && pick(2) == 0) run_ranks(node, step);
    }
  }
}

void World::pass_time(Millis time) {
  now_ += time;
  has_lost_a_node_ = has_lost_a_node_ || time >= Millis(settings_.down_after_ms());
  for (auto& [name, node] : nodes_) node.expire_leases(now_);
  jobs_->tick(now_);
  sessions_->tick(now_);
}

void World::run_for(Millis time) {
  disk_is_full_ = false;
  const auto is_quiet = [&] {
    const auto is_idle = [](const auto& it) { return it.second.is_idle(); };
    return jobs_->table().all.empty() && steps_left() == 0 && slots_taken() == 0 &&
           !sessions_->is_finishing_files() && std::ranges::all_of(viewers, is_idle);
  };
  for (const Time end = now_ + time; now_ < end && !is_quiet(); pass_time(Millis(250))) {
    for (const auto& [name, node] : nodes_) link(name);
    for (int i = 0; i < 400; ++i) progress();
  }
}

wire::Job World::record(uint64_t job) const { return JobRecords{jobs_->table(), store_}.find(job); }

std::vector<wire::Job> World::tasks(uint64_t array) const {
  std::vector<wire::Job> all;
  store_.each_task(array, 0, [&](wire::Job task) {
    all.push_back(std::move(task));
    return true;
  });
  return all;
}

std::vector<std::string> World::log_of(uint64_t job) const {
  return lines_in(JobLog(log_folder(job), record(job).has_tasks()));
}

std::vector<std::string> World::inputs_left() const { return list_folder(folder_.job_inputs()); }

size_t World::steps_left() const {
  size_t count = 0;
  for (const auto& [name, node] : nodes_) count += node.steps.size();
  return count;
}

size_t World::slots_taken() const {
  size_t count = 0;
  for (const auto& [name, holding] : jobs_->table().holdings()) count += holding.slots.size();
  return count;
}

}  // namespace beo::controller

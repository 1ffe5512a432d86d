// The simulator: the controller's real job manager, scheduler, store, logs and sessions, among
// simulated nodes and clients. Nothing happens unless a test makes it, in an order that the seed
// decides. The world itself checks what must hold at every moment.
#pragma once

#include <memory>
#include <random>
#include <set>

#include "daemon/controller/api/submissions.h"
#include "tests/unit/controller/simulated_client.h"
#include "tests/unit/controller/simulated_node.h"
#include "tests/unit/scratch.h"

namespace beo::controller {

// What a job's processes do.
struct Program {
  int code = 0;           // of rank 0
  bool overruns = false;  // its time limit
  bool abandons = false;  // the jobs that it starts
  bool waits = false;     // until `World::let_end`
  std::string input;
  std::function<void(uint64_t job)> script;  // runs once in each attempt, and may submit jobs
};

// Three nodes of four slots: n0, which is the head, n1 and n2.
class World : private Outbox {
 public:
  explicit World(unsigned seed = 1);

  // `caller` is the job that submits it, if any. Throws if it is refused.
  uint64_t submit(wire::JobSpec spec, Program program = {}, uint64_t caller = 0);
  void delete_record(uint64_t job) { store_.remove_job(job); }
  void let_end(uint64_t job) { programs_.at(job).waits = false; }
  void cancel(uint64_t job, bool at_once = false) { jobs_->cancel(job, "test", at_once, now_); }

  // Delivers one message, or lets one process or client take a step.
  void progress();
  void pass_time(Millis time);

  // Mends everything, and goes on for so long, or until no job, step or client is left.
  void run_for(Millis time);

  void kill_controller();
  void cut_link(const std::string& node);
  void reboot(const std::string& node);
  void kill_a_step(const std::string& node);
  void fill_disk(bool is_full) { disk_is_full_ = is_full; }

  [[nodiscard]] int pick(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] std::string any_node() { return "n" + std::to_string(pick(3)); }
  [[nodiscard]] wire::Job record(uint64_t job) const;
  [[nodiscard]] std::vector<wire::Job> tasks(uint64_t array) const;
  [[nodiscard]] wire::JobSpec spec(uint64_t job) const { return store_.spec(job); }
  [[nodiscard]] const std::map<uint64_t, Program>& programs() const { return programs_; }
  [[nodiscard]] std::string log_folder(uint64_t job) const {
    return folder_.job_logs() + "/" + wire::job_label(job);
  }
  [[nodiscard]] std::vector<std::string> log_of(uint64_t job) const;
  [[nodiscard]] bool are_all_linked() const {
    return std::ranges::all_of(roster_.all(), &Node::linked);
  }
  [[nodiscard]] size_t steps_left() const;
  [[nodiscard]] size_t slots_taken() const;
  [[nodiscard]] std::vector<std::string> inputs_left() const;

  std::map<uint64_t, std::vector<std::string>> printed;  // by job or task, in all attempts
  std::map<uint64_t, SimulatedClient> viewers;
  std::map<uint64_t, SimulatedClient> files;
  std::map<uint64_t, int> notices;
  bool logs_have_room = true;
  bool can_sync = true;

 private:
  using NodeStep = SimulatedNode::Step;

  void send(const std::string& node, const wire::ToStep& order) override;
  bool save(const wire::Job& job, bool durable) override;
  std::optional<wire::Job> load(uint64_t id) override { return store_.job(id); }
  void sync_soon() override { is_sync_due_ = true; }
  void stamp(wire::Job& job) override;
  void each_task(uint64_t array, const std::function<void(wire::Job)>& visit) override;
  Millis age_of(const wire::Job& job) override;
  bool finish_output(const wire::Job& job, const wire::Outcome& outcome) override {
    return sessions_->finish_output(job, outcome);
  }
  bool has_room() override { return logs_have_room; }
  bool awaits_room(uint64_t id) override { return sessions_->awaits_room(id); }
  void notify(const wire::Job& job, const wire::JobSpec& /*spec*/) override { ++notices[job.id()]; }
  void announce(const wire::Job& job) override { sessions_->update(job); }

  void link(const std::string& node);
  void check_start(const std::string& node, const NodeStep& step);
  [[nodiscard]] bool is_within(const wire::JobSpec& inner, uint64_t script) const;
  void run_ranks(SimulatedNode& node, NodeStep& step);
  void run_a_client(std::map<uint64_t, SimulatedClient>& clients);
  [[nodiscard]] int64_t wall_clock() const;

  std::mt19937 random_;
  beo::testing::Scratch scratch_;
  const ControllerFolder folder_{scratch_.path()};
  Time now_;
  const int64_t start_ms_ = unix_millis();
  wire::Settings settings_;
  Roster roster_;
  Store store_{":memory:"};
  std::unique_ptr<JobManager> jobs_;
  std::unique_ptr<Sessions> sessions_;
  std::map<std::string, SimulatedNode> nodes_;
  std::map<uint64_t, Program> programs_;
  std::multimap<uint64_t, uint64_t> children_;  // by the job that submitted them
  std::set<std::tuple<uint64_t, uint32_t, std::string>> ever_started_;  // job, attempt and node
  std::set<std::pair<uint64_t, uint32_t>> scripts_run_;
  bool disk_is_full_ = false;
  bool is_sync_due_ = false;
  bool has_lost_a_node_ = false;
};

}  // namespace beo::controller

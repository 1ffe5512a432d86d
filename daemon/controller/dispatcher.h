// The queue and the running jobs. It decides and does no I/O: events come in with their time, and
// actions go to the Outbox, so tests can drive it through any order of events.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <memory>
#include "daemon/controller/run.h"
#include "lib/schedule/place.h"

namespace beo::controller {

class Dispatcher {
 public:
  Dispatcher(const Roster& roster, const wire::Settings& settings, Outbox& outbox)
      : roster_(roster), settings_(settings), outbox_(outbox) {}

  // What would become of this demand now, at the end of the queue. Throws if it can never run.
  [[nodiscard]] Decision plan(const wire::Demand& demand, Time now) const;

  // Takes a job that is on record as queued or running, new or from before a restart.
  void add(wire::Job job, wire::JobSpec spec, Time now, std::string password = {});

  // No job starts while it is paused, as it is at first.
  void set_paused(bool paused, Time now);

  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now);
  void node_removed(const std::string& node, Time now);
  void on_news(const std::string& node, const wire::FromStep& news, Time now);
  void tick(Time now);
  void schedule(Time now);

  void cancel(uint64_t id, const std::string& reason, bool at_once, Time now);
  void signal(uint64_t id, int number);
  void note_copy_failure(uint64_t id, const std::string& cause);

  // Null once the job has ended and its result is on disk.
  [[nodiscard]] const wire::Job* find(uint64_t id) const;
  [[nodiscard]] std::vector<const wire::Job*> running() const;
  [[nodiscard]] std::vector<wire::JobProcesses> processes() const;
  [[nodiscard]] std::vector<const wire::Job*> first_queued(size_t most) const;
  [[nodiscard]] size_t queued() const { return queue_.size(); }

  // These cannot wait through a `down` or a reboot, which end their background clients.
  [[nodiscard]] std::vector<const wire::Job*> queued_with_helpers() const;

  struct Use {
    std::set<uint32_t> slots;
    std::vector<uint64_t> jobs;
    std::string note;
  };
  [[nodiscard]] std::map<std::string, Use> use() const;

 private:
  struct Queued {
    wire::Job job;
    wire::JobSpec spec;
    std::string password;
    bool wants_slots = false;
  };
  using Queue = std::map<uint64_t, Queued>;

  // A step that outlives its job keeps its slots until it is gone.
  struct Leftover {
    uint64_t job = 0;
    std::vector<uint32_t> slots;
    std::string stuck;
  };

  [[nodiscard]] std::vector<NodeView> views(Time now) const;
  void wait_in_line(Queued& queued, const Wait& wait, std::vector<NodeView>& nodes);
  bool start(Queue::iterator queued, const wire::Placement& placement, Time now);
  Run& add_run(wire::Job job, wire::JobSpec spec, std::string password, Time now);
  void keep_waiting(Queued& queued, const std::string& reason);
  bool end_queued(Queue::iterator queued, const wire::Outcome& outcome);
  void end_stale_step(const std::string& node, const wire::StepId& id);
  bool retire(Run& run);
  void retire_finished(Time now);

  const Roster& roster_;
  const wire::Settings& settings_;
  Outbox& outbox_;
  bool paused_ = true;
  Queue queue_;
  std::map<std::string, uint64_t> wanted_by_;  // the first job that waits for each node
  std::map<uint64_t, std::unique_ptr<Run>> runs_;
  std::map<std::string, std::map<std::string, Leftover>> leftovers_;  // by node, then step
};

}  // namespace beo::controller

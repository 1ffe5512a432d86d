// The queue and the running jobs. It decides and does no I/O: events come in with their time, and
// actions go to the Outbox, so tests can drive it through any order of events.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "daemon/controller/jobs/holdings.h"
#include "daemon/controller/jobs/task_array.h"
#include "daemon/controller/runs/run.h"
#include "lib/schedule/claims.h"
#include "lib/schedule/place.h"
#include "lib/wire/task_id.h"

namespace beo::controller {

class Dispatcher {
 public:
  Dispatcher(const Roster& roster, const wire::Settings& settings, Outbox& outbox)
      : roster_(roster), settings_(settings), outbox_(outbox) {}

  // What would become of this demand now, at the end of the queue. Throws if it can never run.
  [[nodiscard]] Decision plan(const wire::JobSpec& spec, Time now) const;

  // Whether a job that `caller` submits and waits for could start only after the caller has ended.
  [[nodiscard]] bool would_wait_for(uint64_t caller, const wire::JobSpec& spec, Time now) const;

  // Whether `job` cannot end before `other` has.
  [[nodiscard]] bool ends_after(uint64_t job, uint64_t other) const;

  // Takes a job that is on record as queued or running, new or from before a restart.
  void add(wire::Job job, wire::JobSpec spec, Time now, std::string password = {});

  // No job starts while it is paused, as it is at first.
  void set_paused(bool paused, Time now);

  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now);
  void node_removed(const std::string& node, Time now);
  void on_news(const std::string& node, const wire::FromStep& news, Time now);
  void on_sample(const std::string& node, const wire::Sample& sample);

  // What follows from links and news, such as the end of a job and the start of the next, waits for
  // this.
  void catch_up(Time now);
  [[nodiscard]] bool is_behind() const { return is_behind_; }

  void tick(Time now);
  void schedule(Time now);

  void cancel(uint64_t id, const std::string& reason, bool at_once, Time now);
  void signal(uint64_t id, int number);
  void note_copy_failure(uint64_t id, const std::string& cause);

  // Null once the job has ended and its result is on disk.
  [[nodiscard]] const wire::Job* find(uint64_t id) const;
  [[nodiscard]] const wire::JobSpec* spec_of_running(uint64_t id) const;

  // These list an array, and not its tasks.
  [[nodiscard]] std::vector<const wire::Job*> running() const;
  [[nodiscard]] std::vector<wire::JobProcesses> processes() const;
  [[nodiscard]] std::vector<const wire::Job*> first_queued(size_t most) const;
  [[nodiscard]] size_t queued() const;

  // These cannot wait through a `down` or a reboot, which end their background clients.
  [[nodiscard]] std::vector<const wire::Job*> queued_with_helpers() const;

  [[nodiscard]] Holdings use() const;

 private:
  struct Queued {
    wire::Job job;  // with an outcome, it is about to end
    wire::JobSpec spec;
    std::string password;
    Time since;
    std::vector<uint64_t> after;  // not known to have succeeded
    std::optional<TaskArray> array;
    bool wants_slots = false;
    uint64_t awaited = 0;  // the predecessor that its reason names
  };

  // A task that restarts goes before the rest of its array.
  struct InTurn {
    bool operator()(uint64_t a, uint64_t b) const {
      return std::tuple(wire::whole_job(a), !wire::is_task(a), a) <
             std::tuple(wire::whole_job(b), !wire::is_task(b), b);
    }
  };
  using Queue = std::map<uint64_t, Queued, InTurn>;

  // Why the last job could not be placed. A queue often holds many like it, and the answer stands
  // for them until the pool changes.
  struct CachedRefusal {
    std::string request_key;
    std::string reason;
    bool is_for_slots = false;
  };

  // What jobs compete for, in one pass over the queue.
  struct Pool {
    std::vector<NodeView> nodes;
    std::vector<Tenant> tenants;
    Claims claims;
    int waiting = 0;
    int passed_over = 0;
    std::optional<bool> has_free_slot;
    std::string behind_the_first;
    std::optional<CachedRefusal> last_refusal;
  };

  // A step that outlives its job keeps what it held until it is gone.
  struct Leftover {
    uint64_t job = 0;
    wire::NodePlace place;
    std::string stuck;
  };

  // dispatcher_queue.cpp
  [[nodiscard]] Pool pool_of(uint64_t script, Time now) const;
  [[nodiscard]] static Decision decide(const wire::JobSpec& spec, const Pool& pool, bool has_waited,
                                       Time now);
  [[nodiscard]] bool may_follow(Queued& queued);
  [[nodiscard]] bool is_rested(Queued& queued, Time now);
  static void keep_place(const Queued& queued, Pool& pool);
  [[nodiscard]] bool consider(Queued& queued, std::map<uint64_t, Pool>& pools, Time now);
  [[nodiscard]] bool may_still_run(const std::string& name, Time since, Time now) const;
  [[nodiscard]] static const std::string* reason_to_pass_over(Pool& pool);
  bool try_to_start(Queued& queued, Pool& pool, Time now);
  bool start(Queued& queued, const wire::Placement& placement, Pool& pool, Time now);
  bool begin_array(Queued& queued);
  void tell_progress(Queued& array);
  bool keep_waiting(Queued& queued, const std::string& reason);
  void end_queued(Queue::iterator entry);
  void close_account(const wire::Job& job, const wire::JobSpec& spec);

  void enter(wire::Job job, wire::JobSpec spec, std::string password, Time now);
  Run& add_run(wire::Job job, wire::JobSpec spec, std::string password, Time now);
  void mark_cancelled(uint64_t id, const std::string& reason, bool at_once);
  void end_stale_step(const std::string& node, const wire::StepId& id);
  void end_jobs_of_ending_scripts();
  [[nodiscard]] bool has_inner_jobs(const Run& run) const;
  bool retire(Run& run, Time now);
  bool retire_ended(Time now);
  void retire_finished(Time now);

  const Roster& roster_;
  const wire::Settings& settings_;
  Outbox& outbox_;
  bool paused_ = true;
  bool is_behind_ = false;
  Time last_pass_;
  Queue queue_;
  Claims claims_;
  std::map<uint64_t, std::unique_ptr<Run>> runs_;
  std::map<std::string, std::map<std::string, Leftover>> leftovers_;  // by node, then step
};

}  // namespace beo::controller

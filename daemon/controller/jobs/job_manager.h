// Takes every job from its submission to its end: it asks the scheduler, gives jobs their
// allocations and steps, and puts each result on record. It does no I/O. Events come in with their
// time and actions go to the Outbox, so the simulator can drive it through any order of events.
#pragma once

#include <span>
#include <string>

#include "daemon/controller/jobs/job_table.h"
#include "daemon/controller/scheduler/scheduler.h"

namespace beo::controller {

class JobManager {
 public:
  JobManager(const Roster& roster, const wire::Settings& settings, Outbox& outbox)
      : roster_(roster), settings_(settings), outbox_(outbox) {}

  [[nodiscard]] const JobTable& table() const { return table_; }

  // What would become of this job now, at the end of the queue. Throws if it can never run.
  [[nodiscard]] Decision plan(const wire::JobSpec& spec, Time now) const;

  // Whether a job that `caller` submits and waits for could start only after the caller has ended.
  [[nodiscard]] bool would_wait_for(uint64_t caller, const wire::JobSpec& spec, Time now) const;

  // Takes a job that is on record and has not ended, new or from before a restart.
  void add(wire::Job record, wire::JobSpec spec, Time now, std::string password = {});

  // No job starts while it is paused, as it is at first.
  void set_paused(bool paused, Time now);

  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now);
  void node_removed(const std::string& node, Time now);
  void on_news(const std::string& node, const wire::FromStep& news, Time now);
  void on_sample(const std::string& node, const wire::Sample& sample);
  void tick(Time now);

  // Ends the jobs that are over, and starts those that can. Links and news leave that for later,
  // so that one pass serves all that came together; `is_behind` then says that it is due.
  void catch_up(Time now);
  [[nodiscard]] bool is_behind() const { return is_behind_; }

  // The answer to Outbox::sync_soon.
  void synced(bool has_succeeded);

  // Whether jobs are still to be cancelled because another has ended.
  [[nodiscard]] bool is_cancelling() const { return cancellations_left_ < 0; }

  void cancel(uint64_t id, const std::string& reason, bool at_once, Time now);
  void signal(uint64_t id, int number);
  void note_awaited(uint64_t id);
  void note_copy_failure(uint64_t id, const std::string& cause);

 private:
  // job_manager.cpp: jobs that have an allocation
  Job& insert(wire::Job record, std::shared_ptr<const wire::JobSpec> spec, Time now);
  void allocate(Job& job, Time now);
  void end_stray_step(const std::string& node, const wire::StepId& id);
  bool retire_ended(Time now);
  void retire(Job& job, Time now);
  [[nodiscard]] std::optional<wire::Outcome> once_written(Job& job, wire::Outcome outcome,
                                                          Time now);
  void remove(Job& job);

  // job_queue.cpp: jobs that have none
  [[nodiscard]] Pool pool_within(uint64_t script, Time now) const;
  void schedule_queue(Time now);
  void schedule_last(Job& job, Time now);
  void carry_out(const Schedule& decided, std::span<Job* const> jobs, Time now);
  void cancel_in_turn(Job& job, const std::string& reason);
  [[nodiscard]] std::optional<Candidate> review(Job& job, Time now);
  [[nodiscard]] bool may_follow(Job& job);
  [[nodiscard]] bool may_restart(Job& job, Time now);
  [[nodiscard]] bool may_still_run(const std::string& name, Time since, Time now) const;
  [[nodiscard]] bool start(Job& queued, const wire::Placement& placement, Time now);
  [[nodiscard]] bool change(Job& job, wire::JobState next, const wire::Outcome* outcome = nullptr,
                            bool durable = true);
  bool abort(Job& job, const wire::Outcome& outcome, bool durable = true);
  bool end(Job& job, const wire::Outcome& outcome, bool durable = true);
  void tell_progress(Job& array);
  void keep_waiting(Job& job, const std::string& reason);

  const Roster& roster_;
  const wire::Settings& settings_;
  Outbox& outbox_;
  JobTable table_;
  Backlog backlog_;  // from the last pass
  // These wait for the next sync: jobs that have started, and the steps of tasks that have ended.
  std::vector<uint64_t> unsynced_;
  std::vector<std::pair<std::string, wire::StepId>> unreleased_;
  int cancellations_left_ = 0;  // in this pass
  bool has_room_ = true;
  Time last_pass_;
  bool paused_ = true;
  bool is_behind_ = false;
};

}  // namespace beo::controller

// The jobs that have not ended. A launch, a script, an array's task and an exec are all the same:
//
//   Job            its record, its spec, and perhaps a parent: an array, or a script
//    └ Allocation    the slots, memory and GPUs of one attempt
//       └ Step         the processes that run in them
//
// The job manager changes the table, and everybody else reads it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/controller/jobs/task_array.h"
#include "daemon/controller/scheduler/pool.h"
#include "daemon/controller/steps/step.h"
#include "lib/wire/task_id.h"

namespace beo::controller {

struct Allocation {
  const wire::Placement& resources;
  uint64_t within = 0;       // the script whose allocation it is a part of, if any
  std::optional<Time> ends;  // at the latest
  std::unique_ptr<Step> step;
};

struct Job {
  wire::Job record;
  std::shared_ptr<const wire::JobSpec> spec;  // tasks share theirs
  std::string password;                       // for sudo; it is stored nowhere
  std::optional<Allocation> allocation;       // an array has none, only its tasks
  std::unique_ptr<TaskArray> array;
  std::set<uint64_t> children;     // of a script: the jobs within it that have not ended
  std::optional<Time> idle_since;  // its processes are gone, but its -o file is not whole

  // While it is queued:
  Time queued_at;
  std::vector<uint64_t> after;  // predecessors that are not known to have succeeded
  uint64_t awaited = 0;         // the one that its reason names
  bool waits_for_slots = false;
  size_t demand_key = 0;
};

// A process of beo-step that has outlived its job's attempt. It keeps its slots until it is gone.
struct StrayStep {
  uint64_t job = 0;
  wire::NodePlace place;
  std::string stuck;
};

struct JobTable {
  // By submission, except that a task goes before the rest of its array.
  struct QueueOrder {
    bool operator()(uint64_t a, uint64_t b) const {
      return std::tuple(wire::whole_job(a), !wire::is_task(a), a) <
             std::tuple(wire::whole_job(b), !wire::is_task(b), b);
    }
  };

  std::map<uint64_t, Job, QueueOrder> all;
  std::map<uint64_t, Job*> allocated;
  std::map<std::string, std::map<std::string, StrayStep>> strays;  // by node, then by name
  std::map<std::pair<std::string, std::string>, Time> freed_gpus;  // by node and UUID

  // Null once the job has ended and its result is on disk.
  [[nodiscard]] const Job* find(uint64_t id) const;

  // These list an array, and not its tasks.
  [[nodiscard]] std::vector<const wire::Job*> running() const;
  [[nodiscard]] std::vector<const wire::Job*> queued(size_t most = SIZE_MAX) const;

  [[nodiscard]] std::vector<wire::JobProcesses> processes() const;
  [[nodiscard]] Holdings holdings() const;

  // Why the job must end, if its parent is ending.
  [[nodiscard]] std::optional<std::string> reason_from_parent(const Job& job) const;

  [[nodiscard]] bool has_follower(uint64_t job) const;

  // Whether `job` cannot end before `other` has.
  [[nodiscard]] bool ends_after(uint64_t job, uint64_t other) const;
};

}  // namespace beo::controller

// The scheduler: a pure function from the queue and the free resources to decisions. It keeps
// nothing between calls and knows no job's record; the job manager carries its decisions out.
#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/controller/scheduler/pool.h"
#include "lib/base/error.h"

namespace beo::controller {

// A job that could start, if there is room for it.
struct Candidate {
  uint64_t job = 0;
  const wire::JobSpec* spec = nullptr;
  uint32_t count = 1;  // of an array, how many tasks; 0 only keeps the job's place
  bool has_waited = false;
  // Why it waited after the last pass. A long queue is cheap, since only changes are reported.
  std::string_view reason;
  bool waits_for_slots = false;
  size_t demand_key = 0;  // see below
};

// Equal for jobs that need the same, apart from their time limits.
[[nodiscard]] size_t demand_key(const wire::JobSpec& spec);

// What the waiting jobs mean for those behind them.
struct Backlog {
  Claims claims;
  int jobs = 0;
};

// `candidate` is an index into the queue.
struct Schedule {
  struct Start {
    size_t candidate;
    wire::Placement placement;
  };
  struct Delay {
    size_t candidate;
    std::string reason;
    bool is_for_slots;
  };
  struct Rejection {
    size_t candidate;
    Error why;  // no amount of waiting would help
  };

  std::deque<Start> starts;
  std::vector<Delay> delays;
  std::vector<Rejection> rejections;
  Backlog backlog;
};

// First come, first served, with backfill. `ahead` is from a pass over the jobs before these.
[[nodiscard]] Schedule schedule(std::span<const Candidate> queue, Pool pool, Time now,
                                Backlog ahead = {});

// For one job, behind those that have `claims`. Throws if it can never run.
[[nodiscard]] Decision decide(const wire::JobSpec& spec, const Pool& pool, const Claims& claims,
                              bool has_waited, Time now);

// When its slots are sure to be free again, if it has a time limit.
[[nodiscard]] std::optional<Time> end_if_begun(const wire::JobSpec& spec, Time began);

}  // namespace beo::controller

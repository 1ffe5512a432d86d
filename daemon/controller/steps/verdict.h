// How a job ended, in words. The ranks' own records decide.
#pragma once

#include <string>
#include <vector>

#include "lib/hosts/by_cause.h"
#include "lib/mpi/blame.h"
#include "lib/wire/job.pb.h"

namespace beo::controller {

struct Breakdown {
  HostError problem;
  Time time;
};

// What the job's steps have reported.
struct Evidence {
  std::vector<TimedExit> exits;
  std::vector<HostError> ended_leftovers;
  std::vector<HostError> refusals;
  std::vector<Breakdown> breakdowns;
  bool is_of_mpirun = false;  // which is the job's one rank
};

[[nodiscard]] wire::Outcome cancelled(const std::string& reason);
[[nodiscard]] wire::Outcome timed_out(Millis limit);
[[nodiscard]] wire::Outcome failed_to_run(const Error& error);
[[nodiscard]] wire::Outcome failed_with(const wire::Job& child);
[[nodiscard]] wire::Outcome refused(const std::vector<HostError>& refusals);

// For a job whose end nothing else has decided.
[[nodiscard]] wire::Outcome judge(const wire::Placement& placement, const Evidence& evidence);

// For an exec, from the exits and misses in its record.
[[nodiscard]] wire::Outcome judge_exec(const wire::Job& job, Millis time_limit);

}  // namespace beo::controller

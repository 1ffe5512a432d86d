// Which rank failed first. Time alone cannot tell: when a rank dies, its peers fail within a
// millisecond, and news from different nodes overtakes each other.
#pragma once

#include <span>
#include <string>

#include "lib/base/clock.h"
#include "lib/wire/job.pb.h"

namespace beo {

struct TimedExit {
  wire::RankExit exit;
  Time time;
};

[[nodiscard]] bool has_failed(const wire::RankExit& exit);

// A rank that fails after MPI_Finalize holds nobody up, and the others may be saving results.
[[nodiscard]] bool ends_the_job(const wire::RankExit& exit);

// Null if no rank failed by itself.
[[nodiscard]] const wire::RankExit* first_failure(std::span<const TimedExit> exits);

// The exit code of a job that this rank made fail. Never 0.
[[nodiscard]] int failure_code(const wire::RankExit& exit);

// "called MPI_Abort with code 3".
[[nodiscard]] std::string describe_failure(const wire::RankExit& exit);

}  // namespace beo

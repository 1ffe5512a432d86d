#pragma once

#include <cstdint>
#include <set>

#include "lib/joblog/job_log.h"

namespace beo {

// Where a log's last lines start: `surplus_lines` after `offset`.
struct TailStart {
  uint64_t offset = 0;
  uint64_t surplus_lines = 0;
};

// Reads backwards, so the time does not depend on the log's length. Counts the lines of `ranks`,
// or all if there are none, and stops after about `max_bytes` unless that is 0.
[[nodiscard]] TailStart find_tail(const JobLog& log, uint64_t lines, uint64_t max_bytes,
                                  const std::set<uint32_t>& ranks);

}  // namespace beo

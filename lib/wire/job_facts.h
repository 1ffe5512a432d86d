#pragma once

#include <string>

#include <vector>
#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo::wire {

[[nodiscard]] inline bool has_ended(const Job& job) {
  return job.state() != QUEUED && job.state() != RUNNING;
}

// In the order of the placement, which for an exec is that of its ranks.
[[nodiscard]] inline std::vector<std::string> node_names(const Job& job) {
  std::vector<std::string> names;
  for (const NodePlace& place : job.placement().nodes()) names.push_back(place.node());
  return names;
}

// What one node of an exec counts for, as an exit code.
[[nodiscard]] inline int exec_code(const RankExit& exit) {
  if (exit.timed_out()) return exit_code::timeout;
  return exit.signal() != 0 ? exit_code::signal_base + exit.signal() : exit.exit_code();
}

// Empty if there is no such rank.
[[nodiscard]] inline std::string node_of_rank(const Placement& placement, uint32_t rank) {
  for (const NodePlace& place : placement.nodes()) {
    for (const RankPlace& placed : place.ranks()) {
      if (placed.rank() == rank) return place.node();
    }
  }
  return "";
}

}  // namespace beo::wire

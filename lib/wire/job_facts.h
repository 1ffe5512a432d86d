#pragma once

#include <string>

#include "lib/wire/job.pb.h"

namespace beo::wire {

[[nodiscard]] inline bool has_ended(const Job& job) {
  return job.state() != QUEUED && job.state() != RUNNING;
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

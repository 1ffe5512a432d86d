#pragma once

#include <string>
#include <vector>

#include "cli/diagnosis/checked_cluster.h"
#include "lib/diagnosis/doctor/link_speeds.h"

namespace beo::cli {

struct TrialResult {
  size_t ranks = 0;  // none: it could not be tried
  std::vector<doctor::LinkSpeed> links;
};

// Runs beo-trial as a job, with a rank on each node that `findings` does not show to lack MPI. It
// takes no slots, and leaves no record.
[[nodiscard]] TrialResult try_mpi(CheckedCluster& cluster, wire::Command caller,
                                  const std::string& library, bool measure, Findings& findings);

}  // namespace beo::cli

#pragma once

#include "cli/diagnosis/checked_cluster.h"

namespace beo::cli {

// Checks the shares, runs all of lib/diagnosis/doctor/checks on every machine, and has them try
// each other's ports. `brief` has the user's environment and limits, and the MPI library to look
// for.
void examine(CheckedCluster& cluster, const wire::Brief& brief, Findings& findings);

}  // namespace beo::cli

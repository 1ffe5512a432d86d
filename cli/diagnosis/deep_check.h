#pragma once

#include <string>

#include "cli/diagnosis/checked_cluster.h"

namespace beo::cli {

struct TreeSize {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

// Has the head and each node read the tree, and reports what differs.
TreeSize check_tree(CheckedCluster& cluster, const std::string& root, Findings& findings);

}  // namespace beo::cli

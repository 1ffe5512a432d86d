// What jobs hold on each node, and so what the scheduler sees as free.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/controller/nodes/roster.h"
#include "lib/schedule/claims.h"

namespace beo::controller {

struct Holding {
  std::set<uint32_t> slots;
  std::set<std::string> gpus;
  std::set<std::string> freed_gpus;  // so lately that a sample may still show their job
  uint64_t memory = 0;
  std::vector<uint64_t> jobs;
  std::string note;

  void add(const wire::NodePlace& place);
};

using Holdings = std::unordered_map<std::string, Holding>;

void hold(Holdings& holdings, uint64_t job, const wire::Placement& resources);

// What a queue's jobs compete for: the cluster, or a script's allocation.
struct Pool {
  std::vector<NodeView> nodes;
  std::vector<Tenant> tenants;  // in the order of their ends
};

[[nodiscard]] std::vector<NodeView> node_views(const Roster& roster, const wire::Settings& settings,
                                               const Holdings& holdings, Time now);

// The part of `nodes` that a script holds, for the jobs that it starts. They hold `inside`.
[[nodiscard]] std::vector<NodeView> views_within(std::vector<NodeView> nodes,
                                                 const wire::Placement& allocation,
                                                 Holdings inside);

}  // namespace beo::controller

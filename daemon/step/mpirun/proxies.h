#pragma once

#include <map>

#include "daemon/step/limits/memory_limit.h"
#include "daemon/step/process/subprocess.h"
#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// The proxies of a real mpirun on this node. They start its ranks, in the job's directory and on
// the job's cores.
class Proxies {
 public:
  Proxies(Context& context, const NodeFacts& facts) : context_(context), facts_(facts) {}

  void start(const wire::Proxy& request);
  void arm(Poller& poller);
  void tick(Time now);
  void reaped(pid_t pid, int status);

  // When no process is left.
  void tidy() { limits_.clear(); }

 private:
  Context& context_;
  const NodeFacts& facts_;
  std::map<uint32_t, Subprocess> running_;
  std::map<uint32_t, MemoryLimit> limits_;
};

}  // namespace beo::step

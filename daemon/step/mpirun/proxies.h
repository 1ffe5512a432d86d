// Both ends of a real mpirun's way to the nodes: its requests for proxies, and the proxies.
#pragma once

#include <list>
#include <map>
#include <vector>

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

// Takes the calls that a real mpirun makes through beo-rsh, and asks the nodes for those proxies.
class RshListener {
 public:
  explicit RshListener(Context& context);

  void arm(Poller& poller);

  // mpirun takes the exit of beo-rsh for that of its proxy.
  void let_go(const wire::ProxyEnd& end);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void take(Fd connection);

  Context& context_;
  std::string path_;
  Fd listener_;
  std::list<Fd> silent_;
  std::vector<Fd> callers_;  // by the number of their proxy
};

}  // namespace beo::step

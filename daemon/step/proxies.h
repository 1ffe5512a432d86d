#pragma once

#include <map>
#include <optional>

#include "daemon/step/errand.h"
#include "daemon/step/memory_limit.h"
#include "daemon/step/stub_door.h"
#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// The launcher's proxies on this node. The first starts a stub for each rank. Any other, such as
// those of a script's mpirun, starts programs in the job's directory and on its cores.
class Proxies {
 public:
  Proxies(Context& context, const NodeFacts& facts, std::function<void(Stub)> on_stub);

  void start(const wire::Proxy& request);
  void arm(Poller& poller);
  void tick(Time now);
  void kill() const;

  // When no process is left.
  void tidy() { limits_.clear(); }

  // What went wrong, if this was the proxy of the stubs and its end was not expected.
  [[nodiscard]] std::optional<Error> reaped(pid_t pid, int status);

  // When its stubs should have called at the latest, and what to say if they have not.
  [[nodiscard]] std::optional<Time> deadline() const { return deadline_; }
  [[nodiscard]] Error cannot_reach_mpirun() const;

 private:
  [[nodiscard]] Child proxy_for_stubs();
  [[nodiscard]] Child proxy_for_programs();
  [[nodiscard]] Error explain(const Errand& proxy, int status) const;

  Context& context_;
  const NodeFacts& facts_;
  wire::Command setting_;  // of the proxy for stubs
  StubDoor door_;
  std::map<uint32_t, Errand> running_;
  std::optional<uint32_t> first_;
  std::optional<Time> deadline_;
  std::map<uint32_t, MemoryLimit> limits_;  // of a script's
};

}  // namespace beo::step

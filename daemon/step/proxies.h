#pragma once

#include <map>
#include <optional>

#include "daemon/step/errand.h"
#include "daemon/step/stub_door.h"
#include "daemon/step/workload.h"

namespace beo::step {

// Hydra's proxy on this node, which starts a stub for each rank. MPI_Comm_spawn asks for more.
class Proxies {
 public:
  Proxies(const Context& context, std::function<void(Stub)> on_stub);

  void start(const wire::Proxy& request);
  void arm(Poller& poller);
  void kill() const;

  // What went wrong, if this was the first proxy and its end was not expected.
  [[nodiscard]] std::optional<Error> reaped(pid_t pid, int status);

  // When its stubs should have called at the latest, and what to say if they have not.
  [[nodiscard]] std::optional<Time> deadline() const { return deadline_; }
  [[nodiscard]] static Error cannot_reach_mpirun();

 private:
  const Context& context_;
  StubDoor door_;
  std::map<uint32_t, Errand> running_;
  std::optional<Time> deadline_;
};

}  // namespace beo::step

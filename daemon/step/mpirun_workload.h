#pragma once

#include <vector>

#include "daemon/step/errand.h"
#include "daemon/step/stub_door.h"
#include "daemon/step/workload.h"

namespace beo::step {

// Runs a job's mpirun on the head, and passes on its requests for proxies.
class MpirunWorkload final : public Workload {
 public:
  explicit MpirunWorkload(Context& context);

  void obey(const wire::ToStep& /*order*/) override {}
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override {}

 private:
  [[nodiscard]] Errand start_mpirun() const;
  void take_launcher(Stub stub);

  Context& context_;
  StubDoor door_;
  Errand mpirun_;
  std::vector<Fd> launchers_;  // mpirun takes a launcher's exit for its node's
};

}  // namespace beo::step

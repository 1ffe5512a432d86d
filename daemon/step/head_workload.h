#pragma once

#include <optional>
#include <vector>

#include "daemon/step/errand.h"
#include "daemon/step/preflight.h"
#include "daemon/step/stub_door.h"
#include "daemon/step/workload.h"

namespace beo::step {

// A job's part on the head. It tells the nodes what the job's files should look like, runs mpirun,
// and passes on its requests for proxies.
class HeadWorkload final : public Workload {
 public:
  explicit HeadWorkload(Context& context);

  void obey(const wire::ToStep& /*order*/) override {}
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override {}

 private:
  void start_mpirun();
  void take_launcher(Stub stub);
  void report_look();

  Context& context_;
  std::optional<Preflight> look_;
  std::optional<StubDoor> door_;
  std::optional<Errand> mpirun_;
  std::vector<Fd> launchers_;  // mpirun takes a launcher's exit for its node's
};

}  // namespace beo::step

#pragma once

#include <optional>

#include "daemon/step/errand.h"
#include "daemon/step/launcher_door.h"
#include "daemon/step/preflight.h"
#include "daemon/step/workload.h"
#include "lib/mpi/open_mpi.h"

namespace beo::step {

// A job's part on the head. It tells the nodes what the job's files should look like, runs mpirun,
// and passes on its requests for proxies.
class HeadWorkload final : public Workload {
 public:
  explicit HeadWorkload(Context& context);

  void obey(const wire::ToStep& order) override;
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override;

 private:
  void start_mpirun();
  void pass_output_on();
  void report_look();

  Context& context_;
  bool is_open_mpi_;
  std::optional<Preflight> look_;
  std::optional<LauncherDoor> door_;
  std::optional<Errand> mpirun_;
  Capture stdout_;
  open_mpi::Messages messages_;
  bool has_launched_ = false;
  bool has_spawned_ = false;
};

}  // namespace beo::step

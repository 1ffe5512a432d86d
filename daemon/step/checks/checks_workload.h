#pragma once

#include <optional>

#include "daemon/step/checks/preflight.h"
#include "daemon/step/workload.h"

namespace beo::step {

// A launch's part on the head. It tells the nodes what the job's files should look like.
class ChecksWorkload final : public Workload {
 public:
  explicit ChecksWorkload(Context& context);

  void obey(const wire::ToStep& /*order*/) override {}
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override {}

 private:
  void report_look();

  Context& context_;
  std::optional<Preflight> look_;
};

}  // namespace beo::step

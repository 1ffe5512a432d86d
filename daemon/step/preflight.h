#pragma once

#include <optional>

#include "daemon/step/errand.h"
#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

// Runs the launch checks in a child, since they touch the share.
class Preflight {
 public:
  explicit Preflight(const wire::JobSpec& job);

  void arm(Poller& poller);
  void reaped(pid_t pid, int status);
  void tick(Time now);

  [[nodiscard]] bool is_over() const { return !deadline_; }
  [[nodiscard]] const std::optional<Error>& finding() const { return finding_; }

 private:
  const wire::JobSpec& job_;
  std::optional<Errand> child_;
  std::optional<Time> deadline_;
  std::optional<Error> finding_;
};

}  // namespace beo::step

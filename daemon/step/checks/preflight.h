#pragma once

#include <functional>
#include <optional>

#include "daemon/step/process/subprocess.h"
#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

// Runs a part of the launch checks in a child, since they touch the share.
class Preflight {
 public:
  // `look` returns its result, or throws what it has found.
  Preflight(const wire::JobSpec& job, const std::function<std::string()>& look);

  void arm(Poller& poller);
  void reaped(pid_t pid, int status);
  void tick(Time now);

  [[nodiscard]] bool is_over() const { return !deadline_; }
  [[nodiscard]] const std::optional<Error>& finding() const { return finding_; }
  [[nodiscard]] std::string_view result() const {
    return std::string_view(child_.text()).substr(1);
  }

 private:
  const wire::JobSpec& job_;
  Subprocess child_;
  std::optional<Time> deadline_;
  std::optional<Error> finding_;
};

}  // namespace beo::step

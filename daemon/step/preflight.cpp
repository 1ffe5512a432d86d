#include "daemon/step/preflight.h"

#include <fmt/core.h>

#include "lib/base/signal_names.h"
#include "lib/checks/launch_check.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"

namespace beo::step {
namespace {

// Long enough for an automount, or a server's disk to spin up.
constexpr std::chrono::seconds time_allowed{15};

}  // namespace

Preflight::Preflight(const wire::JobSpec& job) : job_(job) {
  if (job.skip_checks()) return;
  child_.emplace([&job] {
    const auto finding = check_launch(job);
    return finding ? wire::to_problem(*finding).SerializeAsString() : "";
  });
  deadline_ = Clock::now() + time_allowed;
}

void Preflight::arm(Poller& poller) {
  if (child_) child_->arm(poller);
  poller.wake_at(deadline_);
}

void Preflight::reaped(pid_t pid, int status) {
  if (!child_ || !child_->reaped(pid) || is_over()) return;
  deadline_.reset();
  const auto problem = wire::parse<wire::Problem>(child_->text());
  if (status != 0 || !problem) {
    finding_ = Error("the launch check " + describe_status(status) + " on {host}",
                     "try again, or skip it with --no-check");
  } else if (!problem->cause().empty()) {
    finding_ = wire::to_error(*problem);
  }
}

void Preflight::tick(Time now) {
  if (!deadline_ || now < *deadline_) return;
  deadline_.reset();
  child_->kill();
  finding_ = Error(fmt::format("{} or the program did not answer within {} s on {{host}}",
                               job_.command().directory(), time_allowed.count()),
                   "a network mount hangs there: check its server and its cable");
}

}  // namespace beo::step

#include "daemon/step/checks/preflight.h"

#include <fmt/core.h>

#include "lib/base/os/process.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"

namespace beo::step {
namespace {

// Long enough for an automount, or a server's disk to spin up.
constexpr std::chrono::seconds time_allowed{15};

// The first byte of what the child prints.
constexpr char result_mark = '=';
constexpr char finding_mark = '!';

std::string marked_outcome(const std::function<std::string()>& look) {
  try {
    return result_mark + look();
  } catch (const Error& error) {
    return finding_mark + wire::to_problem(error).SerializeAsString();
  }
}

}  // namespace

Preflight::Preflight(const wire::JobSpec& job, const std::function<std::string()>& look)
    : job_(job),
      child_([&look] { return marked_outcome(look); }),
      deadline_(Clock::now() + time_allowed) {}

void Preflight::arm(Poller& poller) {
  child_.arm(poller);
  poller.wake_at(deadline_);
}

void Preflight::reaped(pid_t pid, int status) {
  if (!child_.reaped(pid) || is_over()) return;
  deadline_.reset();
  if (status != 0 || child_.text().empty()) {
    finding_ = Error("the launch check " + describe_status(status) + " on {host}",
                     "try again, or skip it with --no-check");
  } else if (child_.text()[0] == finding_mark) {
    finding_ = wire::to_error(wire::parse<wire::Problem>(result()).value_or(wire::Problem()));
  }
}

void Preflight::tick(Time now) {
  if (!deadline_ || now < *deadline_) return;
  deadline_.reset();
  child_.kill();
  finding_ = Error(fmt::format("{} or the program did not answer within {} s on {{host}}",
                               job_.command().directory(), time_allowed.count()),
                   "a network mount hangs there; see: beoctl mirror check");
}

}  // namespace beo::step

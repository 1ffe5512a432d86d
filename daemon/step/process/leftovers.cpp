#include "daemon/step/process/leftovers.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/step/process/descendants.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::step {

std::vector<pid_t> Leftovers::in_background() const {
  std::vector<pid_t> pids = children();
  std::erase_if(pids, [&](pid_t pid) {
    return std::ranges::count(ranks_, getsid(pid), &Rank::session) == 0;
  });
  return pids;
}

// Nobody expects to wait after leaving a shell.
void Leftovers::begin() {
  if (context_.spec.job().stdio().interactive() || context_.shutdown.has_begun()) return;
  if (const auto pids = in_background(); !pids.empty()) report(name_processes(pids));
}

void Leftovers::report(const std::string& names) {
  are_awaited_ = !names.empty();
  wire::StepEvent event;
  event.set_leftovers(names);
  context_.uplink.report(std::move(event));
}

// No signal announces that one has become a daemon.
void Leftovers::arm(Poller& poller) const {
  if (are_awaited_) poller.wake_at(Clock::now() + Millis(250));
}

void Leftovers::tick() {
  if (!are_awaited_) return;
  if (std::ranges::any_of(ranks_, &Rank::have_leftovers_exceeded_limit)) {
    report_ended(Error("what its ranks left running on {host} went over --mem", "raise --mem"));
    context_.shutdown.begin(wire::stop_at_once(), Clock::now());
  } else if (in_background().empty()) {
    report("");
  }
}

void Leftovers::note_daemons() {
  if (std::exchange(has_noted_daemons_, true) || !context_.shutdown.is_orderly()) return;
  std::vector<pid_t> daemons = children();
  std::erase_if(daemons, is_of_beoctl);
  if (daemons.empty()) return;
  report_ended(
      Error("its ranks succeeded, but left " + name_processes(daemons) +
                " running on {host}, which had to be ended",
            "have the job wait for it or stop it; start a lasting service with: beoctl exec"));
}

void Leftovers::report_ended(const Error& error) {
  wire::StepEvent event;
  *event.mutable_ended_leftovers() = wire::to_problem(error);
  context_.uplink.report(std::move(event));
}

}  // namespace beo::step

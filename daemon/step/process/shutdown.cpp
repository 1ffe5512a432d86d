#include "daemon/step/process/shutdown.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "daemon/step/process/descendants.h"

namespace beo::step {
namespace {

// After SIGKILL, until a process counts as stuck.
constexpr Millis patience{3000};

}  // namespace

void Shutdown::begin(const wire::Stop& stop, Time now) {
  const Time term_at = now + Millis(stop.settle_ms());
  term_at_ = std::min(term_at_.value_or(term_at), term_at);
  kill_at_ = std::min(kill_at_, term_at + Millis(stop.grace_ms()));
  orderly_ = orderly_ && stop.success();
}

void Shutdown::end_settling(Time now) { term_at_ = std::min(term_at_.value_or(now), now); }

bool Shutdown::has_given_up(Time now) const { return has_begun() && now >= kill_at_ + patience; }

// No signal announces that an orphan has become our child.
void Shutdown::arm(Poller& poller) const {
  const Time now = Clock::now();
  if (!is_signalling(now)) return poller.wake_at(term_at_);
  poller.wake_at(now + Millis(has_given_up(now) ? 1000 : 20));
}

void Shutdown::send_signals(Time now) {
  if (!is_signalling(now)) return;
  for (const pid_t child : children()) {
    if (is_killing(now)) {
      signal_child(child, SIGKILL);
    } else if (!warned_.contains(getpgid(child)) && warned_.insert(child).second) {
      signal_child(child, SIGTERM);
      signal_child(child, SIGCONT);
    }
  }
}

}  // namespace beo::step

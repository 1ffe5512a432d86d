#pragma once

#include <sys/types.h>

#include <optional>
#include <set>

#include "lib/base/os/poller.h"
#include "lib/wire/step.pb.h"

namespace beo::step {

// Ends all of a step's processes: a time to settle, SIGTERM, a time of grace, SIGKILL.
class Shutdown {
 public:
  // A second call can only bring the times forward.
  void begin(const wire::Stop& stop, Time now);
  void end_settling(Time now);

  void arm(Poller& poller) const;
  void send_signals(Time now);

  [[nodiscard]] bool has_begun() const { return term_at_.has_value(); }
  [[nodiscard]] bool is_orderly() const { return orderly_; }
  [[nodiscard]] bool is_signalling(Time now) const { return term_at_ && now >= *term_at_; }
  [[nodiscard]] bool is_killing(Time now) const { return now >= kill_at_; }
  [[nodiscard]] bool has_given_up(Time now) const;

 private:
  std::optional<Time> term_at_;
  Time kill_at_ = Time::max();
  bool orderly_ = true;
  std::set<pid_t> warned_;  // processes, and groups by their leader
};

}  // namespace beo::step

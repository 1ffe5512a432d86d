// What a node's ranks leave running when they exit. Work in the background, as after a forgotten
// `wait`, is waited for. A daemon, which has left its rank's session, may never end, so the step
// ends it and the job fails.
#pragma once

#include <deque>

#include "daemon/step/process/rank.h"
#include "daemon/step/workload.h"

namespace beo::step {

class Leftovers {
 public:
  Leftovers(Context& context, const std::deque<Rank>& ranks) : context_(context), ranks_(ranks) {}

  // When the last rank has exited, before that is reported.
  void begin();

  void arm(Poller& poller) const;
  void tick();

  // Just before the shutdown sends its first signal.
  void note_daemons();

  [[nodiscard]] bool are_awaited() const { return are_awaited_; }

 private:
  [[nodiscard]] std::vector<pid_t> in_background() const;
  void report(const std::string& names);
  void report_ended(const Error& error);

  Context& context_;
  const std::deque<Rank>& ranks_;
  bool are_awaited_ = false;
  bool has_noted_daemons_ = false;
};

}  // namespace beo::step

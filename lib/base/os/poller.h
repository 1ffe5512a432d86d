#pragma once

#include <poll.h>

#include <csignal>
#include <functional>
#include <optional>
#include <vector>

#include "lib/base/clock.h"

namespace beo {

// One turn of a poll loop. Each part says anew what it waits for, so back-pressure is simply not
// asking. A handler may find its descriptor closed by an earlier one of the same turn.
class Poller {
 public:
  // A negative descriptor is ignored.
  void on(int fd, short events, std::function<void()> handler);
  void wake_at(std::optional<Time> deadline);

  // Waits, with `signal_mask` in force if given, and runs the handlers of what is ready.
  void wait(const sigset_t* signal_mask = nullptr);

 private:
  std::vector<pollfd> fds_;
  std::vector<std::function<void()>> handlers_;
  std::optional<Time> deadline_;
};

}  // namespace beo

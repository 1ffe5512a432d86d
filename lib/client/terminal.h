// A client's terminal: its modes and size, and the signals that come from it.
#pragma once

#include <termios.h>

#include <optional>

#include "lib/wire/job.pb.h"

namespace beo::client {

// Of the first of stdout, stderr and stdin that is a terminal.
[[nodiscard]] std::optional<wire::WindowSize> window_size();

// Whether a pipe's reader, a socket's peer or a terminal goes away within that time.
[[nodiscard]] bool is_broken(int fd, int within_ms);

// Passes every key on stdin through, except that Ctrl-\ still raises SIGQUIT.
class RawMode {
 public:
  explicit RawMode(bool keep_ctrl_c);
  RawMode(const RawMode&) = delete;
  ~RawMode();

 private:
  std::optional<termios> original_;
};

// From now on, the signals that steer a viewer are queued instead of killing the process, and they
// interrupt a blocked write, as alarm() does. Returns a descriptor that is readable while one is
// queued.
int catch_signals();

// For a forked child, which must not share its parent's queue.
void forget_signals();

[[nodiscard]] std::optional<int> next_signal();

// Whether one that means "leave" has come.
[[nodiscard]] bool was_told_to_leave();

}  // namespace beo::client

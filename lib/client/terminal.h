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

}  // namespace beo::client

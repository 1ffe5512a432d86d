#pragma once

#include <optional>
#include <string>

#include "daemon/step/uplink.h"
#include "lib/joblog/terminal_modes.h"

namespace beo::step {

// Reads a rank's stdout or stderr and passes on whole lines. The start of a line follows after a
// moment, so that prompts and progress bars show.
class OutputStream {
 public:
  struct Source {
    uint32_t rank = 0;
    bool is_stderr = false;
    bool interactive = false;  // pass on every byte at once, with the terminal's modes
  };

  // What is read is also added to `recent`, which is kept short.
  OutputStream(Fd fd, Source source, Uplink& uplink, std::string& recent);

  void arm(Poller& poller);
  void tick(Time now);

  // Reads what has been written so far, whether or not the uplink is ready for it.
  void drain();
  void close();

  // As if it had been read.
  void add(std::string_view data);

  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  size_t read();
  // What is held, and `more` after it.
  void pass_on(std::string_view more = {}, bool last = false);

  Fd fd_;
  Source source_;
  Uplink& uplink_;
  std::string& recent_;
  std::string held_;
  std::optional<Time> held_until_;
  Time next_read_;
  bool in_mid_line_ = false;
  bool has_grown_ = false;
  TerminalModes modes_;
};

}  // namespace beo::step

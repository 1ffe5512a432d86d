#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "daemon/step/process/child.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/poller.h"

namespace beo::step {

// What a child prints into one pipe.
class Capture {
 public:
  // Returns the child's end.
  [[nodiscard]] Fd open();

  void arm(Poller& poller);
  void drain();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  bool read();

  Fd pipe_;
  std::string text_;
};

// A child other than a rank: a PMIx server, a proxy, a check. What it prints is kept for a report.
class Subprocess {
 public:
  // Its stderr is captured, and its stdout too unless it has one.
  explicit Subprocess(Child child);

  // Runs `task` in a forked child, which prints what that returns.
  explicit Subprocess(const std::function<std::string()>& task);

  void arm(Poller& poller) { output_.arm(poller); }

  // Whether `pid` was this child.
  bool reaped(pid_t pid);
  void kill() const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_running() const { return pid_ != 0; }
  [[nodiscard]] const std::string& text() const { return output_.text(); }

  // The start of the text, each line after a newline, for the end of an error's cause.
  [[nodiscard]] std::string first_lines() const;

 private:
  pid_t pid_ = 0;
  Capture output_;
};

}  // namespace beo::step

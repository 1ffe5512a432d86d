#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/poller.h"

namespace beo::step {

// A child other than a rank: mpirun, a proxy, a check. What it prints is kept for a report.
class Errand {
 public:
  Errand(const std::vector<std::string>& argv, const std::vector<std::string>& environment);

  // Runs `task` in a forked child, which prints what that returns.
  explicit Errand(const std::function<std::string()>& task);

  void arm(Poller& poller);

  // Whether `pid` was this child.
  bool reaped(pid_t pid);
  void kill() const;

  [[nodiscard]] bool is_running() const { return pid_ != 0; }
  [[nodiscard]] const std::string& text() const { return text_; }

  // The start of the text, each line after a newline, for the end of an error's cause.
  [[nodiscard]] std::string first_lines() const;

 private:
  bool read();

  pid_t pid_ = 0;
  Fd output_;
  std::string text_;
};

}  // namespace beo::step

#pragma once

#include <string>

#include "lib/base/fd.h"
#include "lib/base/poller.h"

namespace beo::step {

// What a child prints into one pipe.
class Capture {
 public:
  // Returns the child's end.
  [[nodiscard]] Fd open();

  void arm(Poller& poller);
  void drain();

  [[nodiscard]] const std::string& text() const { return text_; }

  // What has come since the last call, up to the last newline unless the pipe has ended. Of all
  // that is taken, `text` keeps only the start.
  [[nodiscard]] std::string take_lines();

 private:
  bool read();

  Fd pipe_;
  std::string text_;
  size_t taken_ = 0;
};

}  // namespace beo::step

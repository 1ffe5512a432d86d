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

 private:
  bool read();

  Fd pipe_;
  std::string text_;
};

}  // namespace beo::step

#pragma once

#include <cstdint>
#include <string>

#include "lib/base/clock.h"

namespace beo::cli {

// One line on stderr, if that is a terminal. It goes with the object.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  void hide();

  // A total of 0 is not known yet.
  void show(uint64_t done, uint64_t total, const std::string& words);

 private:
  Time next_draw_;
  bool is_shown_ = false;
};

}  // namespace beo::cli

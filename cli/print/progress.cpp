#include "cli/print/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/fd.h"
#include "lib/client/terminal.h"

namespace beo::cli {
namespace {

constexpr Millis draw_interval{100};
constexpr size_t bar_width = 30;

}  // namespace

void ProgressBar::hide() {
  if (std::exchange(is_shown_, false)) std::ignore = write_all(STDERR_FILENO, "\r\033[K");
}

void ProgressBar::show(uint64_t done, uint64_t total, const std::string& words) {
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + draw_interval;
  if (tcgetpgrp(STDERR_FILENO) != getpgrp()) return;  // no terminal, or in its background
  const double part =
      total == 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const std::string line =
      fmt::format("[{:<{}}] {:3.0f}%  {}", std::string(static_cast<size_t>(part * bar_width), '#'),
                  bar_width, part * 100, words);
  const size_t columns = client::window_size().value_or(wire::WindowSize()).columns();
  is_shown_ = write_all(STDERR_FILENO, "\r" + line.substr(0, columns - 1) + "\033[K");
}

}  // namespace beo::cli

#include "cli/print/print.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "lib/base/os/fd.h"
#include "lib/base/text.h"
#include "lib/client/terminal.h"

namespace beo::cli {
namespace {

size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

constexpr Millis draw_interval{100};
constexpr size_t bar_width = 30;

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw_errno("cannot write to stdout");
}

void say(std::string_view words) {
  std::string text = "beoctl: ";
  for (const auto line : split(words, '\n')) text += printable(line) + "\n";
  std::ignore = write_all(STDERR_FILENO, text);
}

void complain(const Error& error) { say(error.render()); }

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_.push_back(heading.starts_with('>'));
    if (right_.back()) heading.erase(0, 1);
  }
  rows_.push_back(std::move(headings));
}

void Table::add(std::vector<std::string> row) {
  row.resize(right_.size());
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

std::string Table::render() const {
  std::vector<std::string> lines(rows_.size());
  for (size_t column = 0; column < right_.size(); ++column) {
    size_t width = 0;
    for (size_t row = 1; row < rows_.size(); ++row)
      width = std::max(width, width_of(rows_[row][column]));
    if (width == 0) continue;
    width = std::max(width, width_of(rows_[0][column]));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - width_of(cell), ' ');
      lines[row] += (right_[column] ? padding + cell : cell + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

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

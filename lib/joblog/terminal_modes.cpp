#include "lib/joblog/terminal_modes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"

namespace beo {
namespace {

constexpr char escape = '\x1b';
constexpr size_t longest_sequence = 64;
constexpr std::array on_by_default = {7, 25};  // wrapping, visible cursor
constexpr std::array off_by_default = {1,    5,    9,    47,   1000, 1002, 1003,
                                       1004, 1005, 1006, 1015, 1047, 1049, 2004};

std::string set_mode(int mode, bool on) { return fmt::format("\x1b[?{}{}", mode, on ? 'h' : 'l'); }

}  // namespace

void TerminalModes::scan(std::string_view output) {
  while (!output.empty()) {
    if (sequence_.empty()) output.remove_prefix(std::min(output.find(escape), output.size()));
    if (output.empty()) return;
    const char letter = output.front();
    output.remove_prefix(1);
    if (letter == escape) sequence_.clear();
    sequence_ += letter;
    const bool complete = sequence_.size() == 2 ? letter != '[' : letter >= '@';
    if (complete) apply(std::string_view(sequence_).substr(1));
    if (complete || sequence_.size() > longest_sequence) sequence_.clear();
  }
}

void TerminalModes::apply(std::string_view sequence) {
  if (sequence == "c")
    *this = {};
  else if (sequence == "=" || sequence == ">")
    keypad_ = sequence == "=";
  else if (sequence.starts_with('[') && sequence.ends_with('r'))
    margins_ = sequence.size() > 2;
  else if (sequence.starts_with('[') && sequence.ends_with('m')) {
    styled_ = sequence != "[m" && sequence != "[0m" && sequence != "[00m";
  } else if (sequence.starts_with("[?") && (sequence.ends_with('h') || sequence.ends_with('l'))) {
    const bool on = sequence.ends_with('h');
    for (const auto field : split(sequence.substr(2, sequence.size() - 3), ';')) {
      const auto mode = static_cast<int>(parse_integer(field).value_or(0));
      changed_.erase(mode);
      if (on ? std::ranges::count(off_by_default, mode) : std::ranges::count(on_by_default, mode)) {
        changed_[mode] = on;
      }
    }
  }
}

std::string TerminalModes::to_enter() const {
  std::string text = keypad_ ? "\x1b=" : "";
  for (const auto& [mode, on] : changed_) text += set_mode(mode, on);
  return text;
}

std::string TerminalModes::to_leave() const {
  std::string text = keypad_ ? "\x1b>" : "";
  if (styled_) text += "\x1b[m";
  if (margins_) text += "\0337\033[r\0338";  // resetting the margins moves the cursor
  for (const auto& [mode, on] : changed_) text += set_mode(mode, !on);
  return text;
}

}  // namespace beo

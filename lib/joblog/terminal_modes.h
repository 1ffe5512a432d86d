#pragma once

#include <map>
#include <string>
#include <string_view>

namespace beo {

// Follows the modes that a full-screen program sets in its output: alternate screen, cursor,
// keypad, mouse, bracketed paste. They can then be set on a terminal that missed that output, and
// undone on one that is being left.
class TerminalModes {
 public:
  void scan(std::string_view output);

  [[nodiscard]] std::string to_enter() const;
  [[nodiscard]] std::string to_leave() const;

 private:
  void apply(std::string_view sequence);

  std::string sequence_;         // an escape sequence that is not complete yet
  std::map<int, bool> changed_;  // private modes that differ from a fresh terminal's
  bool keypad_ = false;
  bool margins_ = false;
  bool styled_ = false;
};

}  // namespace beo

// The terminal, through ncurses, which sends it only what has changed.
#pragma once

#include <optional>

#include "tui/frame.h"

namespace beo::tui {

// From the locale, which this sets. Without colour.
[[nodiscard]] Look plain_look(bool wants_ascii);

class Screen {
 public:
  // Throws if the terminal is not one that it can draw on.
  explicit Screen(Look look);
  Screen(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] Frame show(const Model& model, const State& state);

  // Does not wait. A click is turned into what it hits in `frame`.
  [[nodiscard]] std::optional<Key> next_key(const Frame& frame) const;

  // Gives the terminal back as it was. `refit` takes it again, at whatever size it has by then.
  static void leave();
  void refit();

 private:
  void paint(const Canvas& canvas);

  Look look_;
  Canvas shown_;
};

}  // namespace beo::tui

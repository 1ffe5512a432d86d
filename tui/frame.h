// One picture of the dashboard, which is a pure function of the model and the state.
#pragma once

#include <vector>

#include "tui/canvas.h"
#include "tui/model.h"
#include "tui/state.h"

namespace beo::tui {

struct Frame {
  struct Target {
    Rect area;
    Key key;
  };

  Canvas canvas;
  std::vector<Target> targets;  // for the mouse; later ones lie on top

  // What the keys need to know of the layout.
  int columns = 1;  // of items
  int list_page = 1;
  int scroll_page = 1;  // of a tree, a log or the help
  int most_scroll = 0;
  Layout layout = Layout::rows;

  // For `top --once`: all of it, however long, and nothing that is only for keys.
  bool is_printout = false;

  [[nodiscard]] const Key* key_at(int x, int y) const;
};

[[nodiscard]] Frame draw(const Model& model, const State& state, int width, int height, Look look);
[[nodiscard]] std::string printout(const Model& model, const State& state, int width, Look look);

}  // namespace beo::tui

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tui/frame.h"

namespace beo::tui {

struct Column {
  std::string heading;
  int width = 0;     // the least; 0 leaves the column out
  int need = 0;      // the least needed go first when it is narrow
  int greatest = 0;  // it grows up to this
  bool is_right = false;
  // Either gives a cell's text, or draws it.
  std::function<Span(size_t row)> text;
  std::function<void(Rect cell, size_t row)> draw;
};

struct Table {
  std::vector<Column> columns;
  size_t rows = 0;
  const Pane* pane = nullptr;  // for the sorted column and the selection
  View view = View::cluster;
  std::function<std::string(size_t row)> id;  // none: rows cannot be selected
  std::function<bool(size_t row)> is_faint;
  std::string when_empty;
};

// Shows the page that holds the selection: turning pages redraws less than scrolling. Returns the
// rows that it used.
int draw_table(Frame& frame, Rect area, Table table);

// The first of the items that share a page with `selected`.
[[nodiscard]] size_t page_start(size_t selected, size_t count, int page);

}  // namespace beo::tui

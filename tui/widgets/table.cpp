#include "tui/widgets/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "tui/lists.h"

namespace beo::tui {
namespace {

int spare_width(const std::vector<Column>& columns, int width) {
  for (const Column& column : columns) width -= column.width + 1;
  return width;
}

void fit_columns(std::vector<Column>& columns, int width) {
  std::erase_if(columns, [](const Column& it) { return it.width == 0; });
  while (columns.size() > 1 && spare_width(columns, width) < 0)
    columns.erase(std::ranges::min_element(columns, {}, &Column::need));
  int spare = spare_width(columns, width);
  for (bool grows = true; grows;) {
    grows = false;
    for (Column& column : columns) {
      if (spare <= 0 || column.width >= column.greatest) continue;
      ++column.width;
      --spare;
      grows = true;
    }
  }
}

Rect next_cell(Rect& row, const Column& column) {
  row.take_left(1);
  return row.take_left(column.width);
}

void write_cell(Canvas& canvas, Rect cell, const Column& column, const Span& span) {
  column.is_right ? canvas.write_right(cell, {span})
                  : static_cast<void>(canvas.write(cell, {span}));
}

void draw_headings(Frame& frame, Rect row, const Table& table) {
  frame.canvas.fill(row, L' ', Ink::heading);
  const std::vector<std::string> keys = sort_keys(table.view);
  for (const Column& column : table.columns) {
    const Rect cell = next_cell(row, column);
    write_cell(frame.canvas, cell, column, {column.heading, Ink::heading});
    if (table.pane == nullptr || frame.is_printout || std::ranges::count(keys, column.heading) == 0)
      continue;
    frame.targets.push_back({cell, {"sort", column.heading}});
    if (column.heading == (table.pane->sort.empty() ? keys[0] : table.pane->sort))
      frame.canvas.tint(cell, Ink::sorted);
  }
}

void draw_row(Frame& frame, const Rect whole, const Table& table, size_t index, bool is_selected) {
  Rect row = whole;
  for (const Column& column : table.columns) {
    const Rect cell = next_cell(row, column);
    const Span span = column.text ? column.text(index) : Span();
    column.text ? write_cell(frame.canvas, cell, column, span) : column.draw(cell, index);
    if (table.is_faint && table.is_faint(index) && column.heading != "STATE")
      frame.canvas.tint(cell, Ink::faint);
  }
  if (table.id)
    frame.targets.push_back(
        {whole, {table.pane == nullptr ? "open job" : "select", table.id(index)}});
  if (!is_selected) return;
  // As far as the first meter, whose colours say something.
  int width = 0;
  for (const Column& column : table.columns) {
    if (column.draw) return frame.canvas.tint({whole.x, whole.y, width, 1}, Ink::selected);
    width += column.width + 1;
  }
  frame.canvas.tint(whole, Ink::selected);
}

}  // namespace

size_t page_start(size_t selected, size_t count, int page) {
  if (page <= 0 || selected >= count) return 0;
  return selected / page * page;
}

int draw_table(Frame& frame, Rect area, Table table) {
  const int top = area.y;
  fit_columns(table.columns, area.width);
  const Rect headings = area.take_top(area.height > 1 ? 1 : 0);
  draw_headings(frame, headings, table);
  if (table.rows == 0) frame.canvas.write(area.take_top(1), " " + table.when_empty, Ink::faint);

  size_t selected = table.rows;
  for (size_t i = 0; table.id && table.pane != nullptr && !frame.is_printout && i < table.rows;
       ++i) {
    if (table.id(i) == table.pane->selected) selected = i;
  }
  const int page = area.height;
  const size_t first = page_start(selected, table.rows, page);
  const size_t end = std::min(table.rows, first + page);
  for (size_t i = first; i < end; ++i) draw_row(frame, area.take_top(1), table, i, i == selected);
  if (selected < table.rows) frame.list_page = std::max(1, page);
  const Line count{{fmt::format("{}-{}/{}", first + 1, end, table.rows), Ink::sorted}};
  const int room = spare_width(table.columns, headings.width) + table.columns.back().width -
                   width_of(table.columns.back().heading);
  if (table.id && end - first < table.rows && room >= width_of(count))
    frame.canvas.write_right(headings, count);
  return area.y - top;
}

}  // namespace beo::tui

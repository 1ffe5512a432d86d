// The help and the dialogs.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tui/views/views.h"
#include "tui/widgets/box.h"
#include "tui/widgets/meter.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

constexpr auto help_rows = std::to_array<std::pair<const char*, const char*>>({
    {"Tab 1 2 3", "cluster, node and jobs; Shift-Tab goes the other way"},
    {"arrows", "move; left and right change node, or turn the pages of a list"},
    {"PgUp PgDn", "a page at a time; they scroll a node's tree and a job's log"},
    {"Enter Esc", "open what is selected, and go back"},
    {"F3 /", "search; F3 again finds the next"},
    {"F4 \\", "filter nodes, processes, jobs, or the lines of a log"},
    {"F6 >", "sort; P by CPU, M by memory, I the other way round"},
    {"v", "the cluster's layout: meters, rows or heat map"},
    {"a", "attach to the job; Ctrl-\\ comes back here"},
    {"F9 k", "cancel the job, or send it a signal"},
    {"d r", "drain the node, or resume it"},
    {"mouse", "click to select and again to open; click a heading to sort"},
    {"F10 q", "quit"},
    {"", ""},
    {"~3", "a rank that is not bound, and last ran on CPU 3"},
    {"QUIET", "the time since a rank last printed"},
    {"stale 4s", "the node's figures are that old"},
});

}  // namespace

void draw_help(Frame& frame, Rect area, int scroll) {
  std::vector<Line> lines{{}};
  for (const auto& [keys, meaning] : help_rows)
    lines.push_back({{fmt::format("{:>10}  ", keys), Ink::accent}, {meaning}});
  lines.push_back(legend(frame.canvas));
  lines.back().insert(lines.back().begin(), {"    meters  ", Ink::accent});
  frame.most_scroll = std::max(0, static_cast<int>(lines.size()) - area.height);
  frame.scroll_page = std::max(1, area.height);
  for (size_t i = std::min(scroll, frame.most_scroll); i < lines.size(); ++i)
    frame.canvas.write(area.take_top(1), lines[i]);
}

void draw_dialog(Frame& frame, Rect area, const Dialog& dialog) {
  Canvas& canvas = frame.canvas;
  int width = std::max(width_of(dialog.title) + 2, width_of(dialog.question));
  for (const Dialog::Choice& choice : dialog.choices)
    width = std::max(width, width_of(choice.label) + 2);
  const int height = static_cast<int>(dialog.choices.size()) + (dialog.question.empty() ? 2 : 4);
  const Rect box = area.inset(std::max(0, (area.width - width - 4) / 2), 0);
  const Rect place{box.x, area.y + std::max(0, (area.height - height) / 2), box.width,
                   std::min(height, area.height)};
  frame.targets = {{canvas.area(), {"Esc"}}, {place, {}}};

  Rect inside = draw_box(canvas, place, true, Ink::accent);
  draw_caption(canvas, place.inset(1, 0), {{dialog.title, Ink::strong}});
  if (!dialog.question.empty() && inside.height > 1)
    canvas.write(inside.take_top(inside.height > 3 ? 2 : 1), dialog.question);
  for (size_t i = page_start(dialog.chosen, dialog.choices.size(), inside.height);
       i < dialog.choices.size(); ++i) {
    const Rect row = inside.take_top(1);
    canvas.write(row, " " + dialog.choices[i].label);
    if (std::cmp_equal(i, dialog.chosen)) canvas.tint(row, Ink::selected);
    frame.targets.push_back({row, {"choose", std::to_string(i)}});
  }
}

}  // namespace beo::tui

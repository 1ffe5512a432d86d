#include <algorithm>

#include "tui/lists.h"
#include "tui/views/views.h"

namespace beo::tui {
namespace {

// More than these are a heat map, unless the screen has a row for each.
constexpr int most_rows = 64;
constexpr int most_cards = 16;
constexpr int printout_card_rows = 24;

Layout layout_for(const Frame& frame, Rect area, const Nodes& nodes) {
  if (nodes.size() <= most_cards && card_fit(area, nodes) != CardFit::none) return Layout::meters;
  return frame.is_printout || std::ssize(nodes) <= std::max(most_rows, area.height - 1)
             ? Layout::rows
             : Layout::map;
}

}  // namespace

void draw_cluster(Frame& frame, Rect area, const Model& model, const State& state) {
  area.take_top(draw_totals(frame, area, model));
  const Nodes nodes = listed_nodes(model, state);
  if (nodes.empty()) {
    frame.canvas.write(area, " No node matches the filter.", Ink::faint);
    return;
  }
  Rect for_cards = area;
  if (frame.is_printout) for_cards.height = printout_card_rows;
  frame.layout =
      state.layout == Layout::automatic ? layout_for(frame, for_cards, nodes) : state.layout;

  // The jobs get what the nodes can spare.
  for (int rows = std::min(2 + std::max(1, model.overview.active_size()), area.height / 3);
       rows >= 3 && !frame.is_printout; --rows) {
    Rect smaller = for_cards;
    smaller.take_bottom(rows);
    if (card_fit(smaller, nodes) < std::max(CardFit::cramped, card_fit(area, nodes))) continue;
    for_cards = smaller;
    break;
  }
  if (frame.layout == Layout::meters)
    area.take_top(draw_node_cards(frame, for_cards, nodes, model, state));
  if (frame.layout == Layout::rows)
    area.take_top(draw_node_rows(frame, area, nodes, model, state) + 1);
  if (frame.layout == Layout::map)
    area.take_top(draw_heat_map(frame, area, nodes, model, state) + 1);
  if (area.height >= 2) draw_active_jobs(frame, area, model);
}

}  // namespace beo::tui

// A box for each node, with a meter for each of its CPUs.
#include <fmt/core.h>

#include <algorithm>

#include "tui/labels.h"
#include "tui/views/views.h"
#include "tui/widgets/box.h"
#include "tui/widgets/meter.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

constexpr int narrowest_card = 40;
constexpr int best_card_width = 64;
constexpr int narrowest_meter = 17;  // with the gap after it
constexpr int widest_meter = 29;
constexpr int tallest_history = 14;
constexpr int most_gpu_rows = 4;
// The border, memory, the facts and a row of history.
constexpr int other_rows = 5;
// In this height, CPUs that have no room for a meter each still get good columns.
constexpr int short_card = 8;

int rows_for(int count, int columns) { return (count + columns - 1) / std::max(1, columns); }
int gpu_rows(const wire::NodeInfo& node) {
  return std::min(most_gpu_rows, node.sample().gpus_size());
}

int height_for(const Nodes& nodes, int card_width, int meter_width) {
  int rows = 1;
  for (const wire::NodeInfo* node : nodes)
    rows = std::max(
        rows, rows_for(node->sample().cpus_size(), std::max(1, (card_width - 2) / meter_width)) +
                  gpu_rows(*node));
  return rows + other_rows;
}

struct Grid {
  int columns = 1;
  int card_height = 0;
  bool fits = false;
};

Grid best_grid(Rect area, const Nodes& nodes) {
  const int count = static_cast<int>(nodes.size());
  const int most = std::max(1, std::min(count, area.width / narrowest_card));
  // If none fits, pages of cards whose CPUs may shrink to a column each.
  Grid best{most,
            std::min({area.height, height_for(nodes, area.width / most, narrowest_meter), 12})};
  int least_cost = INT32_MAX;
  for (int columns = 1; columns <= most && area.width >= narrowest_card; ++columns) {
    const int width = area.width / columns;
    const int rows = rows_for(count, columns);
    const int room = area.height / std::max(1, rows);
    const int full_height = height_for(nodes, width, narrowest_meter);
    const int height = std::min(room, height_for(nodes, width, widest_meter) + tallest_history - 1);
    const int empty_rows = std::max(0, area.height * 3 / 4 - rows * height);
    const int cost = 3 * empty_rows + std::abs(width - best_card_width) +
                     25 * (rows * columns - count) + (full_height > room ? 1000 : 0);
    if (std::min(full_height, short_card) > room || cost >= least_cost) continue;
    least_cost = cost;
    best = {columns, height, true};
  }
  return best;
}

// As in htop, the numbers run down the columns.
void draw_cpus(Canvas& canvas, Rect area, const std::vector<wire::CpuUse>& cpus) {
  const int count = static_cast<int>(cpus.size());
  if (count == 0 || area.is_empty()) return;
  const int columns = std::max(
      {1, std::min(count / 2, (area.width + 2) / widest_meter), rows_for(count, area.height)});
  if (columns > 1 && (area.width + 2) / columns < narrowest_meter)
    return draw_cpu_strip(canvas, area, cpus);
  const int rows = rows_for(count, columns);
  const int pitch = (area.width + 2) / rows_for(count, rows);
  const size_t digits = std::to_string(cpus.back().cpu()).size();
  for (int i = 0; i < count; ++i)
    draw_cpu_meter(canvas, {area.x + i / rows * pitch, area.y + i % rows, pitch - 2, 1},
                   fmt::format("{:>{}} ", cpus[i].cpu(), digits), cpus[i]);
}

void draw_card(Frame& frame, Rect area, const wire::NodeInfo& node, const Model& model,
               int history_rows, bool is_selected) {
  Canvas& canvas = frame.canvas;
  const Ink border = is_selected ? Ink::accent : !node.linked() ? Ink::bad : Ink::faint;
  const Rect inside = draw_box(canvas, area, is_selected, border);
  Rect rest = inside;
  Rect graph = rest.take_bottom(rest.height > 3 ? history_rows : 0);
  if (graph.height >= 5) {
    const int seconds = std::min(240, graph.width * (canvas.look().unicode ? 2 : 1));
    draw_rule(canvas, graph.take_top(1),
              {{"CPU over " + age_label(seconds * 1000) + ", 0 to 100%", Ink::faint}});
  }
  draw_history(canvas, graph, node.cpu_history());
  canvas.write(rest.take_bottom(1), facts_of(node, canvas.look(), inside.width));
  draw_memory(canvas, rest.take_bottom(1), node.sample());
  for (int i = gpu_rows(node) - 1; i >= 0; --i)
    draw_gpu(canvas, rest.take_bottom(1), node.sample().gpus(i));
  draw_cpus(canvas, rest, model.cpus(node));
  if (!model.is_live(node)) canvas.tint(inside, Ink::faint);

  Rect edges = area.inset(1, 0);
  const Rect top =
      draw_caption(canvas, edges.take_top(1),
                   {{node.record().name(), Ink::strong}, {" "}, state_label(model, node)});
  draw_caption_right(canvas, top,
                     {{fmt::format("{}/{} slots", node.slots_used(), node.slots()),
                       node.slots_used() > 0 ? Ink::job : Ink::faint}});
  Rect bottom = edges.take_bottom(1);
  if (node.linked() && !node.shares().empty()) {
    const Line share{{"share ", Ink::faint}, share_label(node)};
    draw_caption_right(canvas, bottom.take_right(width_of(share) + 2), share);
  }
  draw_caption(canvas, bottom,
               {node.note().empty() ? Span{jobs_label(model, node), Ink::job}
                                    : Span{node.note(), Ink::bad}});
  frame.targets.push_back({area, {"select", node.record().name()}});
}

}  // namespace

CardFit card_fit(Rect area, const Nodes& nodes) {
  const Grid grid = best_grid(area, nodes);
  if (!grid.fits) return CardFit::none;
  return height_for(nodes, area.width / grid.columns, narrowest_meter) <= grid.card_height
             ? CardFit::full
             : CardFit::cramped;
}

int draw_node_cards(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                    const State& state) {
  Grid grid = best_grid(area, nodes);
  if (grid.card_height <= 0) return 0;
  if (frame.is_printout)
    grid.card_height =
        std::min(grid.card_height, height_for(nodes, area.width / grid.columns, widest_meter));
  // One scale for all graphs, so that they can be compared.
  const auto spare_with = [&](int meter_width) {
    return grid.card_height - height_for(nodes, area.width / grid.columns, meter_width);
  };
  const int spare =
      spare_with(narrowest_meter) < 0
          ? (grid.card_height - other_rows) / 3
          : std::max(spare_with(widest_meter), std::min(2, spare_with(narrowest_meter)));
  const int history_rows = 1 + std::max(0, spare);
  frame.columns = grid.columns;
  frame.list_page = grid.columns * (area.height / grid.card_height);
  const auto selected = std::ranges::find(nodes, model.node(state.node()));
  const size_t first = page_start(selected - nodes.begin(), nodes.size(), frame.list_page);
  const int count = std::min<int>(frame.list_page, nodes.size() - first);
  for (int i = 0; i < count; ++i) {
    const int left = i % grid.columns * area.width / grid.columns;
    const int right = (i % grid.columns + 1) * area.width / grid.columns;
    const wire::NodeInfo& node = *nodes[first + i];
    draw_card(frame,
              {area.x + left, area.y + i / grid.columns * grid.card_height, right - left,
               grid.card_height},
              node, model, history_rows,
              !frame.is_printout && node.record().name() == state.node());
  }
  return rows_for(count, grid.columns) * grid.card_height;
}

}  // namespace beo::tui

// A tile for each node, coloured by its load.
#include <algorithm>
#include <array>

#include "tui/labels.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

struct TileSize {
  int width;
  int height;
  int gap_x;
  int gap_y;
};

constexpr auto tile_sizes = std::to_array<TileSize>({{14, 3, 2, 1},
                                                     {10, 2, 2, 1},
                                                     {8, 2, 1, 1},
                                                     {9, 1, 1, 0},
                                                     {4, 1, 1, 0},
                                                     {3, 1, 1, 0},
                                                     {2, 1, 1, 0},
                                                     {2, 1, 0, 0},
                                                     {1, 1, 0, 0}});
constexpr float idle_percent = 5;
constexpr int heat_steps = 4;

struct Tile {
  Ink ink;
  char mark = ' ';  // for what a colour cannot say
};

Tile heat_tile(bool is_a_job, int step, const Look& look) {
  const auto ink =
      static_cast<Ink>(static_cast<int>(is_a_job ? Ink::job_tile : Ink::other_tile) + step);
  return {ink, look.colours == 256 ? ' ' : (is_a_job ? "-+=H" : ",:oO")[step]};
}

Tile tile_of(const Model& model, const wire::NodeInfo& node, const wire::CpuUse& use,
             const Look& look) {
  const Health health = model.health(node);
  if (health == Health::down) return {Ink::alarm, 'x'};
  if (health == Health::stale) return {Ink::warning_tile, '?'};
  if (share_label(node).ink == Ink::bad) return {Ink::alarm, '!'};
  if (health == Health::drained) return {Ink::warning_tile, '/'};
  const float busy = busy_percent(use);
  if (busy < idle_percent && node.jobs().empty())
    return {Ink::idle_tile, look.colours == 256 ? ' ' : '.'};
  // A job that hardly works must not get the credit for what else runs there.
  const float of_jobs = model.activity(node) != nullptr ? use.job_percent() : busy;
  const bool is_a_job = !node.jobs().empty() && (busy < idle_percent || 2 * of_jobs >= busy);
  Tile tile = heat_tile(
      is_a_job,
      std::min(heat_steps - 1, static_cast<int>(is_a_job ? of_jobs : busy) * heat_steps / 100),
      look);
  if (!is_a_job && !node.jobs().empty()) tile.mark = '*';
  return tile;
}

// The end of a name tells most.
std::string end_of(const std::string& name, int width) {
  if (std::ssize(name) <= width) return name;
  const std::string number = name.substr(name.find_last_not_of("0123456789") + 1);
  return number.empty() ? name.substr(0, width) : std::ssize(number) <= width ? number : "";
}

void draw_tile(Canvas& canvas, Rect area, const Model& model, const wire::NodeInfo& node) {
  const wire::CpuUse use = mean_of(model.cpus(node));
  const Tile tile = tile_of(model, node, use, canvas.look());
  canvas.fill(area, area.width > 4 ? ' ' : tile.mark, tile.ink);
  if (area.width > 4) canvas.fill({area.x, area.y, 1, area.height}, tile.mark, tile.ink);
  const int room = area.width - (area.width > 4 ? 2 : tile.mark == ' ' ? 0 : 1);
  if (area.width < 3) return;
  Rect inside = area.width > 4 ? area.inset(1, 0) : area;
  const Line name{{end_of(node.record().name(), room), tile.ink}};
  area.width > 4 ? static_cast<void>(canvas.write(inside.take_top(1), name))
                 : canvas.write_right(inside.take_top(1), name);
  const std::string figure = tile.mark == '!'                   ? "share"
                             : model.health(node) != Health::up ? state_label(model, node).text
                                                                : percent_label(busy_percent(use));
  canvas.write_right(
      inside.take_bottom(1),
      {{std::ssize(figure) <= room ? figure : figure.substr(0, figure.find(' ')), tile.ink}});
}

Line map_legend(const Look& look) {
  Line line;
  const auto add = [&](Tile tile, const char* words) {
    line.push_back({std::string(1, tile.mark), tile.ink});
    if (*words != 0) line.push_back({std::string(" ") + words + "  ", Ink::faint});
  };
  add({Ink::idle_tile, look.colours == 256 ? ' ' : '.'}, "idle");
  for (const bool is_a_job : {true, false}) {
    for (int step = 0; step < heat_steps; ++step)
      add(heat_tile(is_a_job, step, look), step < heat_steps - 1 ? ""
                                           : is_a_job            ? "jobs"
                                                                 : "other");
  }
  add({Ink::other_tile, '*'}, "both");
  add({Ink::warning_tile, '/'}, "drained");
  add({Ink::alarm, '!'}, "share");
  add({Ink::warning_tile, '?'}, "stale");
  add({Ink::alarm, 'x'}, "down");
  return line;
}

}  // namespace

int draw_heat_map(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                  const State& state) {
  const int top = area.y;
  const int rows_below = area.height >= 8 ? 4 : 0;
  Rect map = area.inset(1, 0);
  map.take_bottom(rows_below);
  const auto columns_of = [&](const TileSize& it) {
    return std::max(1, (map.width + it.gap_x) / (it.width + it.gap_x));
  };
  const auto holds = [&](const TileSize& it) {
    return columns_of(it) * ((map.height + it.gap_y) / (it.height + it.gap_y));
  };
  const auto* size = std::ranges::find_if(
      tile_sizes, [&](const TileSize& it) { return holds(it) >= std::ssize(nodes); });
  if (size == tile_sizes.end()) --size;

  const int columns = columns_of(*size);
  const int page = holds(*size);
  const auto selected = std::ranges::find(nodes, model.node(state.node()));
  const size_t first = page_start(selected - nodes.begin(), nodes.size(), page);
  int bottom = map.y;
  for (int i = 0; i < page && first + i < nodes.size(); ++i) {
    const wire::NodeInfo& node = *nodes[first + i];
    const Rect tile{map.x + i % columns * (size->width + size->gap_x),
                    map.y + i / columns * (size->height + size->gap_y), size->width, size->height};
    draw_tile(frame.canvas, tile, model, node);
    if (node.record().name() == state.node())
      frame.canvas.fill({tile.x, tile.y, 1, tile.height}, L'>', Ink::tab);
    frame.targets.push_back({tile, {"select", node.record().name()}});
    bottom = tile.y + tile.height;
  }
  area.take_top(bottom - top);
  if (rows_below > 0) {
    area.take_top(1);
    frame.canvas.write(area.take_top(1).inset(1, 0), map_legend(frame.canvas.look()));
    if (selected != nodes.end()) draw_node_rows(frame, area.take_top(2), {*selected}, model, state);
  }
  frame.columns = columns;
  frame.list_page = std::max(1, page);
  return area.y - top;
}

}  // namespace beo::tui

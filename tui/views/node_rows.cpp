#include <fmt/core.h>

#include <algorithm>

#include "lib/base/units.h"
#include "tui/labels.h"
#include "tui/views/views.h"
#include "tui/widgets/meter.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

template <typename Measure>
int widest(const Nodes& nodes, Measure measure) {
  int width = 0;
  for (const wire::NodeInfo* node : nodes) width = std::max(width, measure(*node));
  return width;
}

Span gpu_label(const wire::Sample& sample) {
  double sum = 0;
  for (const wire::Gpu& gpu : sample.gpus()) sum += gpu.use_percent();
  if (sample.gpus_hang()) return {"hangs", Ink::bad};
  return sample.gpus().empty() ? Span() : Span{percent_label(sum / sample.gpus_size()), Ink::gpu};
}

// The two halves of the table. Each column holds on to the arguments.
std::vector<Column> meter_columns(Canvas& canvas, int width, const Nodes& nodes,
                                  const Model& model) {
  const int name_width =
      std::clamp(widest(nodes, [](const auto& it) { return width_of(it.record().name()); }), 4, 24);
  const int state_width = std::max(
      5, widest(nodes, [&](const auto& it) { return width_of(state_label(model, it).text); }));
  const int cpus =
      std::max(5, widest(nodes, [](const auto& it) { return it.sample().cpus_size(); }));
  return {
      {"NODE", std::min(name_width, std::max(6, width / 4)), 20, name_width, false,
       [&](size_t i) { return Span{nodes[i]->record().name(), Ink::strong}; }},
      {"STATE", state_width, 18, 0, false, [&](size_t i) { return state_label(model, *nodes[i]); }},
      {"SLOTS", 5, 15, 7, true,
       [&](size_t i) {
         return Span{fmt::format("{}/{}", nodes[i]->slots_used(), nodes[i]->slots()),
                     nodes[i]->slots_used() > 0 ? Ink::job : Ink::faint};
       }},
      {"CPU",
       width < 40 ? 5 : 13,
       19,
       40,
       false,
       {},
       [&](Rect cell, size_t i) {
         draw_cpu_meter(canvas, cell, "", mean_of(model.cpus(*nodes[i])));
       }},
      {"CORES",
       std::min(cpus, 8),
       6,
       std::min(cpus, 64),
       false,
       {},
       [&](Rect cell, size_t i) { draw_cpu_strip(canvas, cell, model.cpus(*nodes[i])); }},
      {"MEMORY", 14, 16, 28, false, {}, [&](Rect cell, size_t i) {
         const uint64_t used = nodes[i]->sample().memory_used_bytes();
         const uint64_t total = nodes[i]->sample().memory_bytes();
         draw_meter(canvas, cell, "", {{fraction(used, total), Ink::memory}},
                    size_label(used, total), 9);
       }}};
}

std::vector<Column> fact_columns(Canvas& canvas, const Nodes& nodes, const Model& model) {
  const auto if_any = [&](int width, auto has) {
    return widest(nodes, [&](const auto& it) { return has(it) ? width : 0; });
  };
  const int share_width = std::max(5, widest(nodes, [](const auto& it) {
                                     return it.linked() ? width_of(share_label(it).text) : 0;
                                   }));
  return {
      {"SWAP", if_any(5, [](const auto& it) { return it.sample().swap_bytes() > 0; }), 3, 0, true,
       [&](size_t i) {
         const uint64_t used = nodes[i]->sample().swap_used_bytes();
         return Span{format_size(used), used == 0 ? Ink::faint : Ink::plain};
       }},
      {"GPU", if_any(5, [](const auto& it) { return !gpu_label(it.sample()).text.empty(); }), 9, 0,
       true, [&](size_t i) { return gpu_label(nodes[i]->sample()); }},
      {"LOAD", 5, 8, 0, true,
       [&](size_t i) { return Span{fmt::format("{:.1f}", nodes[i]->sample().load1())}; }},
      {"NETWORK", 13, 4, 0, false,
       [&](size_t i) { return Span{network_label(*nodes[i], canvas.look())}; }},
      {"TEMP", if_any(5, [](const auto& it) { return it.sample().has_temperature_celsius(); }), 7,
       0, true, [&](size_t i) { return temperature_label(*nodes[i], canvas.look()); }},
      {"SHARE", if_any(share_width, [](const auto& it) { return !it.shares().empty(); }), 12, 0,
       false, [&](size_t i) { return nodes[i]->linked() ? share_label(*nodes[i]) : Span(); }},
      {"HISTORY",
       12,
       2,
       60,
       false,
       {},
       [&](Rect cell, size_t i) { draw_history(canvas, cell, nodes[i]->cpu_history()); }},
      {"JOBS", 12, 14, 40, false, [&](size_t i) {
         return nodes[i]->note().empty() ? Span{jobs_label(model, *nodes[i]), Ink::job}
                                         : Span{nodes[i]->note(), Ink::bad};
       }}};
}

}  // namespace

int draw_node_rows(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                   const State& state) {
  Table table{.rows = nodes.size(),
              .pane = &state.pane(View::cluster),
              .view = View::cluster,
              .id = [&](size_t i) { return nodes[i]->record().name(); },
              .is_faint = [&](size_t i) { return !model.is_live(*nodes[i]); }};
  table.columns = meter_columns(frame.canvas, area.width, nodes, model);
  std::ranges::move(fact_columns(frame.canvas, nodes, model), std::back_inserter(table.columns));
  return draw_table(frame, area, std::move(table));
}

}  // namespace beo::tui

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

}  // namespace

int draw_node_rows(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                   const State& state) {
  Canvas& canvas = frame.canvas;
  const auto sample = [&](size_t i) -> const wire::Sample& { return nodes[i]->sample(); };
  const auto if_any = [&](int width, auto has) {
    return widest(nodes, [&](const auto& it) { return has(it) ? width : 0; });
  };
  const int name_width =
      std::clamp(widest(nodes, [](const auto& it) { return width_of(it.record().name()); }), 4, 24);
  const int state_width = std::max(
      5, widest(nodes, [&](const auto& it) { return width_of(state_label(model, it).text); }));
  const int share_width = std::max(5, widest(nodes, [](const auto& it) {
                                     return it.linked() ? width_of(share_label(it).text) : 0;
                                   }));
  const int cpus =
      std::max(5, widest(nodes, [](const auto& it) { return it.sample().cpus_size(); }));

  Table table{.rows = nodes.size(),
              .pane = &state.pane(View::cluster),
              .view = View::cluster,
              .id = [&](size_t i) { return nodes[i]->record().name(); },
              .is_faint = [&](size_t i) { return !model.is_live(*nodes[i]); }};
  table.columns = {
      {"NODE", std::min(name_width, std::max(6, area.width / 4)), 20, name_width, false,
       [&](size_t i) { return Span{nodes[i]->record().name(), Ink::strong}; }},
      {"STATE", state_width, 18, 0, false, [&](size_t i) { return state_label(model, *nodes[i]); }},
      {"SLOTS", 5, 15, 7, true,
       [&](size_t i) {
         return Span{fmt::format("{}/{}", nodes[i]->slots_used(), nodes[i]->slots()),
                     nodes[i]->slots_used() > 0 ? Ink::job : Ink::faint};
       }},
      {"CPU",
       area.width < 40 ? 5 : 13,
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
      {"MEMORY",
       14,
       16,
       28,
       false,
       {},
       [&](Rect cell, size_t i) {
         const uint64_t used = sample(i).memory_used_bytes();
         draw_meter(canvas, cell, "", {{fraction(used, sample(i).memory_bytes()), Ink::memory}},
                    size_label(used, sample(i).memory_bytes()), 9);
       }},
      {"SWAP", if_any(5, [](const auto& it) { return it.sample().swap_bytes() > 0; }), 3, 0, true,
       [&](size_t i) {
         return Span{format_size(sample(i).swap_used_bytes()),
                     sample(i).swap_used_bytes() == 0 ? Ink::faint : Ink::plain};
       }},
      {"GPU", if_any(5, [](const auto& it) { return !gpu_label(it.sample()).text.empty(); }), 9, 0,
       true, [&](size_t i) { return gpu_label(sample(i)); }},
      {"LOAD", 5, 8, 0, true,
       [&](size_t i) { return Span{fmt::format("{:.1f}", sample(i).load1())}; }},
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
  return draw_table(frame, area, std::move(table));
}

}  // namespace beo::tui

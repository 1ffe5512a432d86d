// What a node's card and its own view have in common.
#include <fmt/core.h>

#include "lib/base/units.h"
#include "tui/labels.h"
#include "tui/views/views.h"
#include "tui/widgets/meter.h"

namespace beo::tui {

void draw_gpu(Canvas& canvas, Rect row, const wire::Gpu& gpu) {
  const Rect memory = row.take_right(row.width / 2);
  row.take_right(2);
  draw_meter(canvas, row, fmt::format("GPU{} ", gpu.index()),
             {{gpu.use_percent() / 100.0, Ink::gpu}},
             gpu.has_use_percent() ? percent_label(gpu.use_percent()) : "?");
  draw_meter(
      canvas, memory, "", {{fraction(gpu.memory_used_bytes(), gpu.memory_bytes()), Ink::gpu}},
      gpu.memory_bytes() == 0 ? "?" : size_label(gpu.memory_used_bytes(), gpu.memory_bytes()), 8);
}

void draw_memory(Canvas& canvas, Rect row, const wire::Sample& sample) {
  if (sample.swap_bytes() != 0) {
    Rect swap = row.take_right(std::max(14, row.width / 3));
    swap.take_left(2);
    draw_meter(canvas, swap, "Swp ",
               {{fraction(sample.swap_used_bytes(), sample.swap_bytes()), Ink::system}},
               format_size(sample.swap_used_bytes()));
  }
  const double used = fraction(sample.memory_used_bytes(), sample.memory_bytes());
  draw_meter(canvas, row, "Mem ", {{used, used > 0.9 ? Ink::bad : Ink::memory}},
             size_label(sample.memory_used_bytes(), sample.memory_bytes()), 8);
}

Line facts_of(const wire::NodeInfo& node, const Look& look, int width) {
  const wire::Sample& sample = node.sample();
  Line line{{"Load ", Ink::accent}, {fmt::format("{:.1f}", sample.load1())}};
  if (width >= 50)
    line.push_back({fmt::format(" {:.1f} {:.1f}", sample.load5(), sample.load15()), Ink::faint});
  line.insert(
      line.end(),
      {{"  Net ", Ink::accent}, {network_label(node, look)}, {" "}, temperature_label(node, look)});
  if (sample.gpus_hang()) line.push_back({"  GPU driver hangs", Ink::bad});
  return line;
}

}  // namespace beo::tui

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/hosts/hostlist.h"
#include "lib/wire/job_facts.h"
#include "tui/labels.h"
#include "tui/views/views.h"
#include "tui/widgets/meter.h"

namespace beo::tui {
namespace {

struct Totals {
  std::array<int, 4> nodes{};  // by Health
  std::vector<wire::CpuUse> cpus;
  uint64_t slots = 0;
  uint64_t slots_used = 0;
  uint64_t memory = 0;
  uint64_t memory_used = 0;
  int gpus = 0;
  double gpu_percent = 0;
  std::vector<std::string> bad_shares;
  bool is_share_known = false;
};

// Practice nodes are the head over again.
bool is_a_machine(const wire::NodeInfo& node) { return node.record().kind() != wire::PRACTICE; }

Totals add_up(const Model& model) {
  Totals totals;
  for (const wire::NodeInfo& node : model.overview.nodes()) {
    ++totals.nodes[static_cast<size_t>(model.health(node))];
    if (!node.linked()) continue;
    totals.slots += node.record().drained() ? node.slots_used() : node.slots();
    totals.slots_used += node.slots_used();
    const Span share = share_label(node);
    if (share.ink == Ink::bad) totals.bad_shares.push_back(node.record().name());
    totals.is_share_known = totals.is_share_known || share.ink == Ink::good;
    if (!is_a_machine(node)) continue;
    std::ranges::copy(model.cpus(node), std::back_inserter(totals.cpus));
    totals.memory += node.sample().memory_bytes();
    totals.memory_used += node.sample().memory_used_bytes();
    for (const wire::Gpu& gpu : node.sample().gpus()) {
      ++totals.gpus;
      totals.gpu_percent += node.sample().gpus_hang() ? 0 : gpu.use_percent();
    }
  }
  return totals;
}

wire::CpuUse whole_cpu(const Model& model, const Totals& totals) {
  wire::CpuUse mean = mean_of(totals.cpus);
  for (const wire::NodeInfo& node : model.overview.nodes()) {
    if (is_a_machine(node)) continue;
    for (const wire::CpuUse& use : model.cpus(node))
      mean.set_job_percent(mean.job_percent() +
                           use.job_percent() /
                               static_cast<float>(std::max<size_t>(1, totals.cpus.size())));
  }
  return mean;
}

std::string whole_history(const Model& model, size_t length) {
  std::string history;
  for (size_t back = length; back > 0; --back) {
    int sum = 0;
    int cpus = 0;
    for (const wire::NodeInfo& node : model.overview.nodes()) {
      const std::string& own = node.cpu_history();
      const int percent =
          back > own.size() ? 255 : static_cast<unsigned char>(own[own.size() - back]);
      if (percent > 100 || !is_a_machine(node)) continue;
      sum += percent * node.sample().cpus_size();
      cpus += node.sample().cpus_size();
    }
    history += static_cast<char>(cpus == 0 ? 255 : sum / cpus);
  }
  return history;
}

Line node_counts(const Totals& totals) {
  const std::array<Span, 4> kinds{
      {{"up", Ink::good}, {"drained", Ink::warning}, {"stale", Ink::warning}, {"down", Ink::bad}}};
  Line line;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (totals.nodes[i] != 0)
      line.push_back({fmt::format("{} {}  ", totals.nodes[i], kinds[i].text), kinds[i].ink});
  }
  return line;
}

Line job_counts(const Model& model) {
  const auto running = std::ranges::count_if(
      model.overview.active(), [](const wire::Job& it) { return wire::is_running(it); });
  const uint32_t queued = model.overview.queued();
  return {{fmt::format("{} running  ", running), running == 0 ? Ink::faint : Ink::good},
          {fmt::format("{} queued", queued), queued == 0 ? Ink::faint : Ink::warning}};
}

Line share_and_gpus(const Model& model, const Totals& totals) {
  const char* const otherwise = model.overview.nodes(0).shares().empty() ? "none" : "unknown";
  const Span share = !totals.bad_shares.empty()
                         ? Span{"bad on " + fold_hosts(totals.bad_shares), Ink::bad}
                     : totals.is_share_known ? Span{"ok", Ink::good}
                                             : Span{otherwise, Ink::faint};
  const Span gpus = totals.gpus == 0
                        ? Span{"none", Ink::faint}
                        : Span{fmt::format("{} at {}", totals.gpus,
                                           percent_label(totals.gpu_percent / totals.gpus))};
  return {gpus, {"   Share ", Ink::accent}, share};
}

}  // namespace

int draw_totals(Frame& frame, Rect area, const Model& model) {
  Canvas& canvas = frame.canvas;
  const Totals totals = add_up(model);
  const wire::CpuUse cpu = whole_cpu(model, totals);
  if (area.height < 10 || area.width < 60) {
    Line line = node_counts(totals);
    line.push_back({fmt::format("{}/{} slots  CPU {}  Mem {}", totals.slots_used, totals.slots,
                                percent_label(busy_percent(cpu)),
                                size_label(totals.memory_used, totals.memory))});
    canvas.write(area.inset(1, 0), line);
    return 1;
  }
  const int margin = area.height >= 30 && !frame.is_printout ? 1 : 0;
  area.take_top(margin);
  Rect rest = area.take_top(3).inset(1, 0);
  Rect meters = rest.take_left(std::clamp(rest.width * 9 / 20, 24, 64));
  rest.take_left(3);
  Rect words = rest.take_left(rest.width >= 64 ? 44 : rest.width);

  constexpr int value_width = 10;
  draw_meter(canvas, meters.take_top(1), "CPU   ", segments_of(cpu),
             fmt::format("{} of {}", percent_label(busy_percent(cpu)), totals.cpus.size()),
             value_width);
  draw_meter(canvas, meters.take_top(1), "Mem   ",
             {{fraction(totals.memory_used, totals.memory), Ink::memory}},
             size_label(totals.memory_used, totals.memory), value_width);
  draw_meter(canvas, meters.take_top(1), "Slots ",
             {{fraction(totals.slots_used, totals.slots), Ink::job}},
             fmt::format("{}/{}", totals.slots_used, totals.slots), value_width);
  canvas.write(canvas.write(words.take_top(1), "Nodes ", Ink::accent), node_counts(totals));
  canvas.write(canvas.write(words.take_top(1), "Jobs  ", Ink::accent), job_counts(model));
  canvas.write(canvas.write(words.take_top(1), "GPUs  ", Ink::accent),
               share_and_gpus(model, totals));
  if (rest.width >= 90) canvas.write(rest.take_left(width_of(legend(canvas))), legend(canvas));
  draw_history(canvas, rest, whole_history(model, std::min(2 * rest.width, 240)));
  return 3 + margin + (area.height >= 16 ? 1 : 0);
}

}  // namespace beo::tui

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/hosts/by_cause.h"
#include "lib/wire/node_facts.h"
#include "tui/labels.h"
#include "tui/lists.h"
#include "tui/views/views.h"
#include "tui/widgets/box.h"
#include "tui/widgets/meter.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

constexpr int side_by_side_from = 130;
constexpr int printed_processes = 15;

void draw_summary(Frame& frame, Rect& area, const wire::NodeInfo& node, const Model& model) {
  Canvas& canvas = frame.canvas;
  const wire::NodeRecord& record = node.record();
  Line title{{record.name(), Ink::strong},
             {" "},
             state_label(model, node),
             {fmt::format("  {}/{} slots", node.slots_used(), node.slots())}};
  if (node.linked() && !node.shares().empty())
    title.insert(title.end(), {{"  share ", Ink::faint}, share_label(node)});
  title.push_back({"  " + record.address() + "  " + record.topology().cpu_model(), Ink::faint});
  canvas.write(area.take_top(1).inset(1, 0), title);
  if (!node.note().empty()) canvas.write(area.take_top(1).inset(1, 0), node.note(), Ink::bad);
  for (const wire::ShareVerdict& share : node.shares()) {
    if (!wire::is_bad(share.state())) continue;
    canvas.write(area.take_top(1).inset(1, 0),
                 with_hosts(first_line(share.problem().cause()), record.name()) +
                     "; see: beoctl mirror check",
                 Ink::bad);
  }
  if (area.height < 10) return;
  const Rect block = area.take_top(3).inset(1, 0);
  Rect history = block;
  Rect meters =
      history.take_left(block.width < 70 ? block.width : std::min(70, block.width * 2 / 3));
  history.take_left(2);
  draw_cpu_meter(canvas, meters.take_top(1), "CPU ", mean_of(model.cpus(node)));
  draw_memory(canvas, meters.take_top(1), node.sample());
  canvas.write(meters, facts_of(node, canvas.look(), meters.width));
  draw_history(canvas, history, node.cpu_history());
  if (!model.is_live(node)) canvas.tint(block, Ink::faint);
}

void draw_gpus(Canvas& canvas, Rect& area, const wire::Sample& sample) {
  if (sample.gpus().empty() || area.height < 4) return;
  Rect part = area.take_top(std::min(1 + sample.gpus_size(), area.height / 2));
  draw_rule(canvas, part.take_top(1), {{"GPUs", Ink::strong}});
  for (const wire::Gpu& gpu : sample.gpus()) {
    Rect row = part.take_top(1).inset(1, 0);
    std::string facts = "  ";
    if (gpu.has_temperature_celsius())
      facts += fmt::format("{}{}C ", gpu.temperature_celsius(), canvas.look().unicode ? "°" : "");
    if (gpu.has_power_watts()) facts += fmt::format("{:>3}W ", gpu.power_watts());
    canvas.write(row.take_right(std::min(40, row.width * 2 / 5)),
                 {{facts}, {gpu.model(), Ink::faint}});
    draw_gpu(canvas, row, gpu);
  }
}

void draw_processes(Frame& frame, Rect area, const wire::NodeInfo& node, const Model& model,
                    const State& state) {
  const auto processes = listed_processes(model, state);
  if (frame.is_printout) area.height = 1 + printed_processes;
  Table table{.rows = processes.size(),
              .pane = &state.pane(View::node),
              .view = View::node,
              .id = [](size_t i) { return std::to_string(i); }};
  table.when_empty = !model.is_live(node)                    ? "The node does not answer."
                     : state.pane(View::node).filter.empty() ? "Looking..."
                                                             : "No process matches the filter.";
  table.columns = {
      {"PID", 7, 4, 0, true,
       [&](size_t i) { return Span{std::to_string(processes[i]->pid()), Ink::faint}; }},
      {"USER", 8, 5, 12, false, [&](size_t i) { return Span{processes[i]->user()}; }},
      {"S", 1, 1, 0, false,
       [&](size_t i) {
         const std::string& letter = processes[i]->state();
         return Span{letter, letter == "R" ? Ink::good : letter == "D" ? Ink::bad : Ink::faint};
       }},
      {"CPU", 6, 8, 0, true,
       [&](size_t i) {
         return Span{percent_label(processes[i]->cpu_percent()),
                     processes[i]->cpu_percent() < 1 ? Ink::faint : Ink::plain};
       }},
      {"MEMORY", 6, 6, 0, true,
       [&](size_t i) { return Span{format_size(processes[i]->memory_bytes())}; }},
      {"COMMAND", 10, 9, 18, false,
       [&](size_t i) {
         const wire::ProcessUse& it = *processes[i];
         return Span{it.name(), it.job() != 0            ? Ink::job
                                : it.cpu_percent() >= 20 ? Ink::other
                                                         : Ink::plain};
       }},
      {"JOB", 18, 3, 40, false, [&](size_t i) {
         const wire::ProcessUse& it = *processes[i];
         const wire::Job* const job = model.job(it.job());
         if (job == nullptr) return Span();
         return Span{fmt::format("{} {}{}", job->id(), printable(job->name()),
                                 it.has_rank() ? fmt::format(", rank {}", it.rank()) : ""),
                     Ink::job};
       }}};
  draw_table(frame, area, std::move(table));
}

}  // namespace

void draw_node(Frame& frame, Rect area, const Model& model, const State& state) {
  Canvas& canvas = frame.canvas;
  const wire::NodeInfo* const node = model.node(state.node());
  if (node == nullptr) {
    canvas.write(area, " " + state.node() + " is no longer in the cluster.", Ink::faint);
    return;
  }
  if (area.height >= 30 && !frame.is_printout) area.take_top(1);
  draw_summary(frame, area, *node, model);
  const bool is_beside = area.width >= side_by_side_from && !frame.is_printout;
  Rect tree =
      is_beside ? area.take_left(area.width - std::clamp(area.width * 2 / 5, 68, 90)) : area;
  if (!is_beside)
    tree.height = frame.is_printout   ? area.height - 40
                  : area.height >= 10 ? area.height * 3 / 5
                                      : area.height;
  const Rect rule = tree.take_top(tree.height > 3 ? 1 : 0);
  const int scroll = state.pane(View::node).scroll;
  const int used = draw_topology(frame, tree.inset(1, 0), *node, model, scroll);
  if (!model.is_live(*node)) canvas.tint(tree.take_top(used), Ink::faint);
  const wire::Topology& topology = node->record().topology();
  draw_rule(
      canvas, rule,
      {{count_of(topology.cores_size(), "core") + ", " + count_of(topology.threads(), "thread"),
        Ink::strong},
       {scroll < frame.most_scroll ? "  PgDn for more" : "", Ink::faint}});
  if (rule.width >= 78) draw_caption_right(canvas, rule, legend(canvas));
  is_beside ? area.take_left(1) : area.take_top(rule.height + used);
  draw_gpus(canvas, area, node->sample());
  draw_processes(frame, area, *node, model, state);
}

}  // namespace beo::tui

// One job: its ranks above its log.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/view/line_folder.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"
#include "tui/labels.h"
#include "tui/lists.h"
#include "tui/views/views.h"
#include "tui/widgets/box.h"
#include "tui/widgets/meter.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

constexpr int printed_lines = 20;

std::string cpus_label(const RankRow& row) {
  if (!row.place->cpus().empty())
    return client::fold_numbers({row.place->cpus().begin(), row.place->cpus().end()});
  return row.use == nullptr ? "" : "~" + std::to_string(row.use->cpu());
}

// "0: 1.2G", for each GPU on which one of its processes has memory.
std::string gpus_label(const RankRow& row) {
  if (row.use == nullptr) return "";
  std::vector<std::string> parts;
  for (const wire::Gpu& gpu : row.node->sample().gpus()) {
    std::optional<uint64_t> bytes;
    for (const int32_t pid : row.use->pids()) {
      if (gpu.memory_by_pid().count(pid) > 0)
        bytes = bytes.value_or(0) + gpu.memory_by_pid().at(pid);
    }
    if (bytes)
      parts.push_back(fmt::format("{}: {}", gpu.index(), *bytes == 0 ? "?" : format_size(*bytes)));
  }
  return join(parts, ", ");
}

int draw_ranks(Frame& frame, Rect area, const wire::Job& job, const Model& model,
               const State& state) {
  const std::vector<RankRow> ranks = listed_ranks(model, state);
  if (ranks.empty()) return 0;
  int node_width = 4;
  int gpu_width = 0;
  for (const RankRow& row : ranks) {
    node_width = std::clamp(width_of(row.node_name), node_width, 24);
    gpu_width = std::max(gpu_width, width_of(gpus_label(row)));
  }
  const auto draw_use = [&](Rect cell, size_t i) {
    const RankRow& row = ranks[i];
    if (row.exit != nullptr)
      frame.canvas.write_right(
          cell,
          {{format_duration(Millis(std::llround(row.exit->cpu_seconds() * 1000))), Ink::faint}});
    if (row.use == nullptr) return;
    const int cores = row.node->record().topology().cores_size();
    const double per_core = cores == 0 ? 1 : 1.0 * row.node->record().topology().threads() / cores;
    const double own = std::max(1.0, row.place->cpus_size() / std::max(1.0, per_core));
    draw_meter(frame.canvas, cell, "", {{row.use->cpu_percent() / 100 / own, Ink::job}},
               percent_label(row.use->cpu_percent()));
  };
  const auto& quiet = model.overview.quiet_ms();
  Table table{
      .rows = ranks.size(), .pane = &state.pane(View::job), .view = View::job, .id = [&](size_t i) {
        return std::to_string(ranks[i].rank);
      }};
  table.columns = {{"RANK", 5, 9, 0, true,
                    [&](size_t i) { return Span{std::to_string(ranks[i].rank), Ink::strong}; }},
                   {"NODE", std::min(node_width, 8), 7, node_width, false,
                    [&](size_t i) { return Span{ranks[i].node_name}; }},
                   {"CORE", 5, 2, 9, false, [&](size_t i) { return Span{cpus_label(ranks[i])}; }},
                   {"CPU", area.width < 40 ? 5 : 12, 8, area.width / 6, false, {}, draw_use},
                   {"MEMORY", 6, 4, 0, true,
                    [&](size_t i) {
                      return Span{memory_of(ranks[i]) == 0 ? "" : format_size(memory_of(ranks[i]))};
                    }},
                   {"GPU", std::min(gpu_width, 9), 5, gpu_width, false,
                    [&](size_t i) { return Span{gpus_label(ranks[i]), Ink::gpu}; }},
                   {"QUIET", wire::has_ended(job) ? 0 : 6, 3, 0, true,
                    [&](size_t i) {
                      const bool is_known =
                          model.overview.job() == job.id() && quiet.count(ranks[i].rank) > 0;
                      return is_known ? Span{age_label(quiet.at(ranks[i].rank) +
                                                       (model.outage.empty() ? 0 : model.age_ms))}
                                      : Span{"-", Ink::faint};
                    }},
                   {"NOTE", 12, 6, 200, false, [&](size_t i) { return note_on(model, ranks[i]); }}};
  return draw_table(frame, area, std::move(table));
}

struct LogRow {
  Span label;
  std::string text;
};

// Long lines are wrapped, since an error's cause is often at the end.
std::vector<LogRow> log_rows(const Model& model, const std::string& filter, size_t digits,
                             int width) {
  std::vector<LogRow> rows;
  for (const LogLine& line : model.log) {
    if (!matches(line.text, filter)) continue;
    Span label{fmt::format(" {:>{}} ", line.rank, digits), line.is_stderr ? Ink::bad : Ink::faint};
    for (std::string& piece : wrapped(line.text, width - width_of(label.text))) {
      rows.push_back({label, std::move(piece)});
      label.text.assign(label.text.size(), ' ');
    }
  }
  return rows;
}

void draw_log(Frame& frame, Rect area, const wire::Job& job, const Model& model, const Pane& pane) {
  const size_t digits = std::to_string(job.placement().ranks() - 1).size();
  const auto lines = model.log_job == job.id() ? log_rows(model, pane.filter, digits, area.width)
                                               : std::vector<LogRow>();
  const Rect rule = area.take_top(1);
  const int count = static_cast<int>(lines.size());
  const int shown = std::min(count, frame.is_printout ? printed_lines : area.height);
  frame.most_scroll = count - shown;
  frame.scroll_page = std::max(1, area.height - 1);
  const int back = std::min(pane.scroll, frame.most_scroll);
  draw_rule(
      frame.canvas, rule,
      {{"Log", Ink::strong},
       {back == 0 ? ""
                  : fmt::format("  paused, {} back; End follows again", count_of(back, "line")),
        Ink::warning}});
  if (lines.empty() && model.log_job == job.id())
    frame.canvas.write(
        area, model.log.empty() ? " There is no output." : " No recent line matches the filter.",
        Ink::faint);
  for (int i = count - back - shown; i < count - back; ++i)
    frame.canvas.write(area.take_top(1), {lines[i].label, {lines[i].text}});
}

}  // namespace

void draw_job(Frame& frame, Rect area, const Model& model, const State& state) {
  Canvas& canvas = frame.canvas;
  const wire::Job* const job = model.job(state.job());
  if (job == nullptr) {
    canvas.write(area,
                 fmt::format(" Job {0} is no longer listed; see: beoctl show {0}",
                             wire::job_label(state.job())),
                 Ink::faint);
    return;
  }
  if (area.height >= 30 && !frame.is_printout) area.take_top(1);
  Line title{
      {fmt::format("{} {}", wire::job_label(job->id()), printable(job->name())), Ink::strong},
      {" "},
      state_label(*job),
      {"  " + age_label(model.run_time_ms(*job))}};
  if (job->has_placement())
    title.push_back({"  " + count_of(job->placement().ranks(), "rank") + " on " + nodes_of(*job)});
  canvas.write(area.take_top(1).inset(1, 0), title);
  if (area.height > 8)
    canvas.write(area.take_top(1).inset(1, 0),
                 {{job->directory() + "$ ", Ink::faint}, {command_line(*job)}});
  if (!reason_of(*job).empty())
    canvas.write(area.take_top(1).inset(1, 0),
                 (reason_of(*job).starts_with("by ") ? "cancelled " : "") + reason_of(*job),
                 state_label(*job).ink == Ink::bad ? Ink::bad : Ink::warning);
  if (area.height > 20) area.take_top(1);

  Rect for_ranks = area;
  if (!frame.is_printout && area.height > 6) for_ranks.height = area.height * 3 / 5;
  area.take_top(draw_ranks(frame, for_ranks, *job, model, state));
  if (job->state() != wire::QUEUED) draw_log(frame, area, *job, model, state.pane(View::job));
}

}  // namespace beo::tui

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"
#include "tui/labels.h"
#include "tui/lists.h"
#include "tui/views/views.h"
#include "tui/widgets/box.h"
#include "tui/widgets/table.h"

namespace beo::tui {
namespace {

Span remark_on(const Model& model, const wire::Job& job) {
  if (const std::string reason = reason_of(job); !reason.empty() && job.state() != wire::CANCELLED)
    return {reason, wire::has_ended(job) ? Ink::bad : Ink::warning};
  if (!wire::is_running(job)) return {command_line(job), Ink::faint};
  int troubled = 0;
  Span first;
  for (const RankRow& row : model.ranks(job)) {
    const Span note = note_on(model, row);
    if (note.ink == Ink::warning && troubled++ == 0)
      first = {"rank " + std::to_string(row.rank) + ": " + note.text, note.ink};
  }
  if (troubled > 1) first.text += " (and " + std::to_string(troubled - 1) + " more)";
  return troubled > 0 ? first : Span{command_line(job)};
}

void draw_job_table(Frame& frame, Rect area, const std::vector<const wire::Job*>& jobs,
                    const Model& model, const Pane* pane) {
  int id_width = 3;
  int name_width = 4;
  for (const wire::Job* job : jobs) {
    id_width = std::max(id_width, width_of(std::to_string(job->id())));
    name_width = std::clamp(width_of(job->name()), name_width, 32);
  }
  const auto unless_zero = [](bool is_known, std::string text) {
    return Span{is_known ? std::move(text) : ""};
  };
  Table table{.rows = jobs.size(), .pane = pane, .view = View::jobs, .id = [&](size_t i) {
                return std::to_string(jobs[i]->id());
              }};
  table.when_empty = pane != nullptr && !pane->filter.empty()
                         ? "No job matches the filter."
                         : "No job is running. To start one: beoctl run PROGRAM";
  table.columns = {
      {pane == nullptr ? "JOB" : "ID", id_width, 9, 0, true,
       [&](size_t i) { return Span{std::to_string(jobs[i]->id())}; }},
      {"NAME", std::min(name_width, 6), 8, name_width, false,
       [&](size_t i) {
         return Span{jobs[i]->name(), wire::has_ended(*jobs[i]) ? Ink::plain : Ink::strong};
       }},
      {"STATE", area.width < 30 ? 7 : 9, 7, 0, false,
       [&](size_t i) { return state_label(*jobs[i]); }},
      {"RANKS", 5, 4, 0, true,
       [&](size_t i) {
         return unless_zero(jobs[i]->has_placement(), std::to_string(jobs[i]->placement().ranks()));
       }},
      {"NODES", 9, 3, area.width / 7, false, [&](size_t i) { return Span{nodes_of(*jobs[i])}; }},
      {"TIME", 6, 5, 0, true,
       [&](size_t i) { return Span{age_label(model.run_time_ms(*jobs[i]))}; }},
      {"CPU", 6, 2, 0, true,
       [&](size_t i) {
         return unless_zero(wire::is_running(*jobs[i]),
                            percent_label(model.use(*jobs[i]).cpu_percent));
       }},
      {"MEMORY", 6, 1, 0, true,
       [&](size_t i) {
         const uint64_t bytes = model.use(*jobs[i]).memory_bytes;
         return unless_zero(bytes != 0, format_size(bytes));
       }},
      {"COMMAND OR REASON", area.width >= 78 ? 28 : 20, 6, 400, false,
       [&](size_t i) { return remark_on(model, *jobs[i]); }}};
  draw_table(frame, area, std::move(table));
}

}  // namespace

void draw_jobs(Frame& frame, Rect area, const Model& model, const State& state) {
  if (area.height >= 16) area.take_top(draw_totals(frame, area, model));
  const Pane& pane = state.pane(View::jobs);
  // The table may have had to cut it.
  if (const wire::Job* const job = model.job(state.job());
      job != nullptr && area.height >= 12 && !frame.is_printout) {
    Rect foot = area.take_bottom(3);
    draw_rule(frame.canvas, foot.take_top(1),
              {{wire::job_label(job->id()) + " " + printable(job->name()), Ink::strong}});
    frame.canvas.write(foot.take_top(1).inset(1, 0),
                       {{job->directory() + "$ ", Ink::faint}, {command_line(*job)}});
    if (const Span remark = remark_on(model, *job); remark.text != command_line(*job))
      frame.canvas.write(foot.inset(1, 0), {remark});
  }
  draw_job_table(frame, area, listed_jobs(model, pane), model, &pane);
}

void draw_active_jobs(Frame& frame, Rect area, const Model& model) {
  std::vector<const wire::Job*> jobs = listed_jobs(model, {});
  // The finished ones only fill what room is left.
  const int room = frame.is_printout ? 0 : area.height - 1;
  jobs.resize(std::min<size_t>(jobs.size(), std::max(room, model.overview.active_size())));
  draw_job_table(frame, area, jobs, model, nullptr);
}

}  // namespace beo::tui

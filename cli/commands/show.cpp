#include <fmt/core.h>

#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/client/view/line_folder.h"
#include "lib/client/words.h"
#include "lib/hosts/by_cause.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

std::string field(std::string_view name, std::string_view value) {
  std::string text;
  for (const auto line : split(value, '\n')) {
    if (!line.empty()) text += fmt::format("{:<13}{}\n", std::exchange(name, ""), printable(line));
  }
  return text;
}

std::string moment(int64_t unix_ms) { return unix_ms == 0 ? "" : format_time(unix_ms); }

std::string end_of(const wire::RankExit& exit) {
  std::string text = exit.signal() != 0 ? describe_signal(exit.signal())
                                        : fmt::format("code {}", exit.exit_code() & 0xff);
  if (exit.phase() == wire::ABORTED) text += ", aborted";
  if (exit.timed_out()) text += ", time limit";
  if (exit.out_of_memory()) text += ", out of memory";
  return exit.victim() ? text + ", ended by beoctl" : text;
}

// The start of a UUID is enough, also for CUDA_VISIBLE_DEVICES.
std::string gpu_labels(const wire::RankPlace& rank) {
  std::vector<std::string> labels;
  for (const std::string& uuid : rank.gpus()) labels.push_back(uuid.substr(0, uuid.find('-', 4)));
  return join(labels, ",");
}

std::string rank_table(const wire::Job& job) {
  Table table(
      {">RANK", "NODE", "CPUS", "GPUS", ">GPU MEMORY", ">CPU TIME", ">PEAK MEMORY", "EXIT"});
  for (const auto& [rank, facts] : ranks_of(job)) {
    const auto& cpus = facts.place->cpus();
    std::vector<std::string> row{
        std::to_string(rank), *facts.node,
        cpus.empty() ? "any" : client::fold_numbers({cpus.begin(), cpus.end()}),
        gpu_labels(*facts.place),
        job.peak_gpu_bytes().count(rank) > 0 ? format_size(job.peak_gpu_bytes().at(rank)) : ""};
    if (facts.exit != nullptr) {
      row.insert(row.end(),
                 {format_duration(Millis(static_cast<int64_t>(facts.exit->cpu_seconds() * 1000))),
                  format_size(facts.exit->peak_memory_bytes()), end_of(*facts.exit)});
    }
    if (facts.miss != nullptr)
      row.insert(row.end(), {"", "", with_hosts(facts.miss->cause(), *facts.node)});
    table.add(std::move(row));
  }
  return table.render();
}

std::string describe(const wire::Job& job) {
  const wire::Outcome& outcome = job.outcome();
  std::string text =
      field("job", fmt::format("{} ({})", wire::job_label(job.id()), printable(job.name())));
  text += field("state", wire::has_ended(job)
                             ? fmt::format("{}, exit code {}", state_of(job), outcome.exit_code())
                             : state_of(job));
  text +=
      field("reason",
            (job.has_tasks() && reason_of(job) == progress_of(job.tasks()) ? "" : reason_of(job)) +
                "\n" + outcome.detail());
  text += field("fix", outcome.fix());
  text += field("command", command_line(job));
  text += field("directory", job.directory());
  text += field("submitted", moment(job.submitted_ms()));
  text += field("started", moment(job.started_ms()));
  text += field("ended", moment(job.ended_ms()));
  for (const wire::Attempt& past : job.earlier_attempts())
    text += field(fmt::format("attempt {}", past.number()),
                  moment(past.ended_ms()) + ", " + past.outcome().reason());
  if (job.has_tasks())
    text += field("tasks", fmt::format("{}\neach of them: beoctl jobs --tasks {}",
                                       progress_of(job.tasks()), job.id()));
  if (!job.has_placement()) return text;
  text += field("run time", format_duration(run_time(job)));
  if (job.lost_output_bytes() != 0)
    text += field("lost output", format_size(job.lost_output_bytes()));
  for (const auto& warning : job.placement().warnings()) text += field("warning", warning);
  return text + field("machinefile", job.is_exec() ? "" : job.machinefile()) + "\n" +
         rank_table(job);
}

int show(const Arguments& arguments) {
  wire::Request request;
  request.set_show(arguments.job());
  const wire::Job job =
      client::Head::for_reading().connect(client::Head::Settings::ignored).call(request).job();
  print(arguments.has("--json") ? to_json(job) : describe(job));
  return 0;
}

}  // namespace

Command show_command() {
  return {"show",
          "[JOB]",
          "Show a job's command, placement and times, and how each rank ended.",
          "beoctl show last",
          {json_flag()},
          show};
}

}  // namespace beo::cli

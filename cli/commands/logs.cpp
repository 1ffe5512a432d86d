#include <fmt/core.h>

#include <cerrno>

#include "cli/command.h"
#include "cli/print/report.h"
#include "lib/base/text.h"
#include "lib/client/view/viewer.h"
#include "lib/schedule/place.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void choose_ranks(wire::Watch& watch, const std::string& list, const wire::Job& job) {
  const int64_t count = job.has_placement() ? job.placement().ranks() : max_ranks;
  for (const auto item : split(list, ',')) {
    const size_t dash = item.find('-');
    const auto first = parse_integer(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_integer(item.substr(dash + 1));
    if (!first || !last || *last < *first)
      throw usage_error("--rank takes ranks such as 0 or 0,4-7, not " + list);
    if (*last >= count)
      throw usage_error(fmt::format("job {} has {}, numbered from 0", wire::job_label(job.id()),
                                    count_of(count, "rank")));
    for (int64_t rank = *first; rank <= *last; ++rank) watch.add_ranks(rank);
  }
}

int logs(const Arguments& arguments) {
  client::ViewOptions options{.print = {.label = arguments.has("-l"),
                                        .timestamps = arguments.has("--timestamps"),
                                        .fold = arguments.has("--fold")}};
  if (options.print.fold && (arguments.has("-f") || options.print.timestamps)) {
    throw usage_error(
        "--fold needs the whole log, and merges lines: it cannot go with -f or --timestamps");
  }
  options.watch.set_job(arguments.job());
  options.watch.set_follow(arguments.has("-f"));
  if (const auto lines = arguments.number("--tail", 0, UINT32_MAX))
    options.watch.set_tail_lines(*lines);

  client::Head head = client::Head::for_reading();
  client::Connection controller = head.connect(client::Head::Settings::ignored);
  if (const auto task = arguments.number("--task", 0, INT32_MAX))
    options.watch.set_job(
        wire::job_label(wire::task_id(array_named(controller, arguments.job()).id(), *task)));
  if (arguments.has("--rank")) {
    wire::Request request;
    request.set_show(options.watch.job());
    const wire::Job job = controller.call(request).job();
    options.watch.set_job(wire::job_label(job.id()));
    choose_ranks(options.watch, join(arguments.all("--rank"), ","), job);
  }
  const client::ViewEnd end = client::view(head, std::move(controller), options);
  if (end.write_error != 0 && end.write_error != EPIPE)
    throw Error("cannot write the output: " + errno_text(end.write_error));
  using How = client::ViewEnd::How;
  if (end.how == How::stopped) throw Error("the cluster was stopped");
  if (end.is_log_removed) return exit_code::failure;
  if (end.met_damage || (end.missed_output && end.job.lost_output_bytes() != 0))
    throw Error(fmt::format("the log of job {} is not whole", wire::job_label(end.job.id())));
  if (end.how == How::finished || end.write_error == EPIPE) return 0;
  return end.how == How::interrupted ? exit_code::cancelled : exit_code::failure;
}

}  // namespace

Command logs_command() {
  return {"logs",
          "[JOB]",
          "Print a job's output: its stdout to stdout, its stderr to stderr.",
          "beoctl logs -f --rank 0 --tail 20",
          {{{"-f", "--follow"}, "", "go on until the job ends"},
           {{"--rank"}, "RANKS", "only these: 0, or 0,4-7"},
           {{"--task"}, "INDEX", "of an array, this task's own log; the same as JOB.INDEX"},
           {{"--tail", "-n"}, "N", "only the last N lines"},
           {{"--timestamps"}, "", "start each line with the time it was printed"},
           {{"-l", "--label"}, "", "start each line with its rank"},
           {{"--fold"}, "", "show what many ranks printed alike only once"}},
          logs};
}

}  // namespace beo::cli

#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "cli/print/report.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void fetch(const Arguments& arguments, const std::function<void(const wire::Job&)>& visit) {
  client::Head head = client::Head::for_reading();
  if (!head.has_cluster() && !arguments.has("--tasks")) return;
  client::Connection controller = head.connect(client::Head::Settings::ignored);
  wire::ListJobs which;
  which.set_all(arguments.has("-a") || arguments.has("--tasks"));
  if (const auto array = arguments.text("--tasks"))
    which.set_tasks_of(array_named(controller, *array).id());
  each_job(controller, which, visit);
}

std::vector<std::string> job_row(const wire::Job& job) {
  const wire::Placement& ranks = job.has_allocation() ? job.allocation() : job.placement();
  return {wire::job_label(job.id()),
          job.name(),
          state_of(job),
          wire::has_ended(job) ? std::to_string(job.outcome().exit_code()) : "",
          job.has_placement() ? std::to_string(ranks.ranks()) : "",
          nodes_of(job),
          job.started_ms() != 0 ? format_duration(run_time(job)) : "",
          reason_of(job)};
}

int jobs(const Arguments& arguments) {
  if (arguments.has("--json")) {
    JsonArrayText array;
    fetch(arguments, [&](const wire::Job& job) { print(array.add(job)); });
    print(array.end());
    return 0;
  }
  Table table({">ID", "NAME", "STATE", ">EXIT", ">RANKS", "NODES", ">TIME", "REASON"});
  fetch(arguments, [&](const wire::Job& job) { table.add(job_row(job)); });
  if (table.empty()) {
    say(arguments.has("--tasks") ? "no task has started yet"
        : arguments.has("-a")    ? "no job has been run yet"
                                 : "no job is running or queued; -a shows finished ones");
  } else {
    print(table.render());
  }
  return 0;
}

}  // namespace

Command jobs_command() {
  return {"jobs",
          "",
          "List the jobs that are running or queued.",
          "beoctl jobs -a",
          {{{"-a", "--all"}, "", "finished ones too"},
           {{"--tasks"}, "JOB", "list the tasks of an array instead"},
           json_flag()},
          jobs};
}

}  // namespace beo::cli

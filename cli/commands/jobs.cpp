#include "cli/command.h"
#include "cli/job_lists.h"
#include "cli/json.h"
#include "cli/print.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

std::vector<wire::Job> fetch(const Arguments& arguments) {
  client::Connection controller = client::Head().connect(client::Head::Settings::ignored);
  wire::ListJobs which;
  which.set_all(arguments.has("-a") || arguments.has("--tasks"));
  if (const auto array = arguments.text("--tasks"))
    which.set_tasks_of(array_named(controller, *array).id());
  std::vector<wire::Job> jobs;
  each_job(controller, which, [&](const wire::Job& job) { jobs.push_back(job); });
  return jobs;
}

int jobs(const Arguments& arguments) {
  const auto jobs = fetch(arguments);
  if (arguments.has("--json")) {
    print(to_json(jobs));
    return 0;
  }
  if (jobs.empty()) {
    say(arguments.has("--tasks") ? "no task has started yet"
        : arguments.has("-a")    ? "no job has been run yet"
                                 : "no job is running or queued; -a shows finished ones");
    return 0;
  }
  Table table({">ID", "NAME", "STATE", ">EXIT", ">RANKS", "NODES", ">TIME", "REASON"});
  for (const wire::Job& job : jobs) {
    const bool placed = job.has_placement();
    table.add({wire::job_label(job.id()), job.name(), state_of(job),
               wire::has_ended(job) ? std::to_string(job.outcome().exit_code()) : "",
               placed ? std::to_string(
                            (job.has_allocation() ? job.allocation() : job.placement()).ranks())
                      : "",
               nodes_of(job), job.started_ms() != 0 ? format_duration(run_time(job)) : "",
               reason_of(job)});
  }
  print(table.render());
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

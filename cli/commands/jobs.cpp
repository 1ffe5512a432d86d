#include "cli/command.h"
#include "cli/json.h"
#include "cli/print.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

std::vector<wire::Job> fetch(bool all) {
  client::Connection controller = client::Head().connect(client::Head::Settings::ignored);
  wire::Request request;
  request.mutable_list_jobs()->set_all(all);
  std::vector<wire::Job> jobs;
  for (;;) {
    const wire::Reply page = controller.call(request);
    if (page.jobs().jobs().empty()) return jobs;
    jobs.insert(jobs.end(), page.jobs().jobs().begin(), page.jobs().jobs().end());
    request.mutable_list_jobs()->set_after(jobs.back().id());
  }
}

int jobs(const Arguments& arguments) {
  const auto jobs = fetch(arguments.has("-a"));
  if (arguments.has("--json")) {
    print(to_json(jobs));
    return 0;
  }
  if (jobs.empty()) {
    say(arguments.has("-a") ? "no job has been run yet"
                            : "no job is running or queued; -a shows finished ones");
    return 0;
  }
  Table table({">ID", "NAME", "STATE", ">EXIT", ">RANKS", "NODES", ">TIME", "REASON"});
  for (const wire::Job& job : jobs) {
    const bool placed = job.has_placement();
    table.add({std::to_string(job.id()), job.name(), state_of(job),
               wire::has_ended(job) ? std::to_string(job.outcome().exit_code()) : "",
               placed ? std::to_string(job.placement().ranks()) : "", nodes_of(job),
               placed ? format_duration(run_time(job)) : "", reason_of(job)});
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
          {{{"-a", "--all"}, "", "finished ones too"}, json_flag()},
          jobs};
}

}  // namespace beo::cli

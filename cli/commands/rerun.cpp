#include <fmt/core.h>

#include <algorithm>

#include "cli/exec/launch_exec.h"
#include "cli/launch/launch.h"
#include "cli/print/print.h"
#include "cli/print/report.h"
#include "lib/client/view/stdin_source.h"
#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void keep_unfinished_tasks(wire::JobSpec& spec, client::Connection& controller,
                           const std::string& job) {
  const wire::Job array = array_named(controller, job);
  if (!wire::has_ended(array))
    throw Error(fmt::format("job {} has not ended yet", array.id()),
                fmt::format("beoctl wait {}", array.id()));
  wire::ListJobs which;
  which.set_all(true);
  which.set_tasks_of(array.id());
  std::vector<uint32_t> succeeded;
  each_job(controller, which, [&](const wire::Job& task) {
    if (task.state() == wire::SUCCEEDED) succeeded.push_back(wire::task_index(task.id()));
  });
  std::vector<uint32_t> rest;
  std::ranges::set_difference(indexes_of(spec.array()), succeeded, std::back_inserter(rest));
  *spec.mutable_array()->mutable_ranges() = array_with(rest).ranges();
}

int rerun(const Arguments& arguments) {
  client::Head head;
  wire::Request request;
  request.set_spec_of(arguments.job());
  client::Connection controller = head.connect();
  wire::JobSpec spec = controller.call(request).spec();
  if (arguments.has("--failed")) keep_unfinished_tasks(spec, controller, arguments.job());
  if (spec.has_array() && spec.array().ranges().empty()) {
    say("every task has succeeded, so none is run again");
    return 0;
  }
  if (spec.has_exec() && !spec.stdio().no_input() && client::StdinSource::is_absent()) {
    throw Error("that exec had input, which is not kept; with none, it could empty a file",
                "give it again: beoctl rerun JOB <FILE");
  }
  if (spec.has_exec()) return launch_exec(head, std::move(spec), arguments);
  if ((spec.has_feeder() || spec.needs_client() || spec.has_output_file()) &&
      !arguments.has("-o") && !client::StdinSource::is_a_file())
    say("note: its redirected stdin or its -o is not repeated unless given again");
  return launch(head, std::move(spec), arguments);
}

}  // namespace

Command rerun_command() {
  std::vector<Flag> flags = launch_flags();
  flags.push_back({{"--failed"}, "", "of an array, only the tasks that did not succeed"});
  return {"rerun",
          "[JOB]",
          "Run a job again, as a new job.\n"
          "It gets the same command, directory, environment and limits, and is placed anew.",
          "beoctl rerun last",
          flags,
          rerun,
          true};
}

}  // namespace beo::cli

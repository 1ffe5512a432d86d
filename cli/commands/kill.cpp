#include <fmt/core.h>

#include <csignal>

#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "cli/print/report.h"
#include "lib/base/os/process.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

int signal_from(const Arguments& arguments) {
  const auto name = arguments.text("-s");
  if (!name) return arguments.has("-9") ? SIGKILL : SIGTERM;
  const auto signal = parse_signal(*name);
  if (!signal)
    throw usage_error("there is no signal " + *name, "give a name such as USR1, or a number");
  return *signal;
}

// A cancellation is repeated if the controller dies, by id: "last" may be another job by then.
wire::Job send_signal(const std::string& job, int signal) {
  client::Head head;
  client::Connection controller = head.connect(client::Head::Settings::ignored);
  wire::Request request;
  request.set_show(job);
  const std::string id = wire::job_label(head.insist(controller, request).job().id());
  request.mutable_kill()->set_job(job);
  request.mutable_kill()->set_signal(signal);
  try {
    return controller.call(request).job();
  } catch (const client::ControllerGone&) {
    if (signal != SIGTERM && signal != SIGKILL) throw;
  }
  request.mutable_kill()->set_job(id);
  return head.insist(controller, request).job();
}

int kill(const Arguments& arguments) {
  const wire::Job job = send_signal(arguments.job(), signal_from(arguments));
  if (arguments.has("--json")) print(to_json(job));
  if (wire::has_ended(job) && job.state() != wire::CANCELLED) {
    say(fmt::format("job {} had ended already: {}", wire::job_label(job.id()), state_of(job)));
  } else if (!job.outcome().detail().empty()) {
    complain(report_of(job));
  }
  return 0;
}

}  // namespace

Command kill_command() {
  return {"kill",
          "JOB",
          "Cancel a job and wait until it has ended, or send its ranks a signal.\n"
          "Ranks get SIGTERM, and SIGKILL five seconds later.",
          "beoctl kill last -s USR1",
          {{{"-s", "--signal"}, "SIGNAL", "send this to every rank; TERM and KILL cancel"},
           {{"-9"}, "", "the same as -s KILL"},
           json_flag()},
          kill};
}

}  // namespace beo::cli

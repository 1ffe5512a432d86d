#include <fmt/core.h>

#include "cli/json.h"
#include "cli/launch.h"
#include "cli/print.h"
#include "cli/words.h"
#include "lib/base/signal_names.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

int kill(const Arguments& arguments) {
  wire::Request request;
  request.mutable_kill()->set_job(arguments.job());
  if (const auto name = arguments.text("-s")) {
    const auto signal = parse_signal(*name);
    if (!signal)
      throw usage_error("there is no signal " + *name, "give a name such as USR1, or a number");
    request.mutable_kill()->set_signal(*signal);
  }
  client::Head head;
  const wire::Job job = head.connect(client::Head::Settings::ignored).call(request).job();
  if (arguments.has("--json")) print(to_json(job));
  if (wire::has_ended(job) && job.state() != wire::CANCELLED) {
    say(fmt::format("job {} had ended already: {}", job.id(), state_of(job)));
  } else if (!job.outcome().detail().empty()) {
    complain(report_of(job));
  }
  return 0;
}

}  // namespace

Command kill_command() {
  return {"kill",
          "JOB",
          "Cancel a job and wait until it has ended, or send its ranks a signal.\nRanks get "
          "SIGTERM, and SIGKILL five seconds later.",
          "beoctl kill last -s USR1",
          {{{"-s", "--signal"}, "SIGNAL", "send this to every rank; TERM and KILL cancel"},
           json_flag()},
          kill};
}

}  // namespace beo::cli

#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "cli/print/report.h"

namespace beo::cli {
namespace {

int wait(const Arguments& arguments) {
  client::ViewOptions options;
  options.watch.set_job(arguments.job());
  options.watch.set_follow(true);
  options.watch.set_no_output(true);
  client::Head head = client::Head::for_reading();
  const client::ViewEnd end =
      client::view(head, head.connect(client::Head::Settings::ignored), options);
  if (arguments.has("--json") && end.how == client::ViewEnd::How::finished) print(to_json(end.job));
  return conclude(end);
}

}  // namespace

Command wait_command() {
  return {"wait",
          "[JOB]",
          "Wait for a job to end, and exit with its code.",
          "beoctl wait \"$(beoctl run -d ./train)\"",
          {json_flag()},
          wait,
          true};
}

}  // namespace beo::cli

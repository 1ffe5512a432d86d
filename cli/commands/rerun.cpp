#include "cli/launch.h"

namespace beo::cli {
namespace {

int rerun(const Arguments& arguments) {
  client::Head head;
  wire::Request request;
  request.set_spec_of(arguments.job());
  return launch(head, head.connect().call(request).spec(), arguments);
}

}  // namespace

Command rerun_command() {
  return {"rerun",
          "[JOB]",
          "Run a job again, as a new job.\nIt gets the same command, directory, environment and "
          "limits, and is placed anew.",
          "beoctl rerun last",
          launch_flags(),
          rerun,
          true};
}

}  // namespace beo::cli

#include "cli/exec/launch_exec.h"
#include "cli/launch.h"
#include "cli/print.h"
#include "lib/client/stdin_source.h"

namespace beo::cli {
namespace {

int rerun(const Arguments& arguments) {
  client::Head head;
  wire::Request request;
  request.set_spec_of(arguments.job());
  wire::JobSpec spec = head.connect().call(request).spec();
  if (spec.has_exec() && !spec.stdio().no_input() && client::StdinSource::is_absent()) {
    throw Error("that exec had input, which is not kept; with none, it could empty a file",
                "give it again: beoctl rerun JOB <FILE");
  }
  if (spec.has_exec()) return launch_exec(head, std::move(spec), arguments);
  if (spec.has_helper() && !arguments.has("-o") && !client::StdinSource::is_a_file())
    say("note: its redirected stdin or its -o is not repeated unless given again");
  return launch(head, std::move(spec), arguments);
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

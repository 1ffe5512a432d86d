#include "cli/command.h"
#include "cli/print/report.h"

namespace beo::cli {
namespace {

constexpr uint64_t recent_lines = 200;
constexpr uint64_t recent_bytes = 128 << 10;

int attach(const Arguments& arguments) {
  client::ViewOptions options{
      .role = arguments.has("--read-only") ? client::Role::onlooker : client::Role::attacher,
      .print = {.label = arguments.has("-l"), .mention_earlier = true},
      .tells_progress = true,
      .full_screen = true};
  options.watch.set_job(arguments.job());
  options.watch.set_follow(true);
  options.watch.set_tail_lines(recent_lines);
  options.watch.set_tail_bytes(recent_bytes);
  ProgressBar bar;
  show_tasks(options, bar);
  client::Head head = client::Head::for_reading();
  return conclude(client::view(head, head.connect(client::Head::Settings::ignored), options));
}

}  // namespace

Command attach_command() {
  return {"attach",
          "[JOB]",
          "Follow a job from its recent output, and type to rank 0.\n"
          "Ctrl-\\ detaches. Ctrl-C twice cancels the job.",
          "beoctl attach train",
          {{{"--read-only"}, "", "only watch: no input, and Ctrl-C detaches"},
           {{"-l", "--label"}, "", "start each line with its rank"}},
          attach,
          true};
}

}  // namespace beo::cli

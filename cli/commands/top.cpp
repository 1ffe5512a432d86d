#include <unistd.h>

#include "cli/command.h"
#include "cli/print/print.h"
#include "lib/client/terminal.h"
#include "lib/wire/job_facts.h"
#include "tui/dashboard.h"

namespace beo::cli {
namespace {

constexpr uint32_t usual_width = 100;

tui::State first_state(const Arguments& arguments, client::Head& head, tui::Model& model) {
  if (arguments.has("--node") + arguments.has("--job") + arguments.has("--jobs") > 1)
    throw usage_error("give only one of --node, --job and --jobs");
  tui::State state;
  wire::Request request;
  const auto ask = [&] { return head.connect(client::Head::Settings::ignored).call(request); };
  if (const auto node = arguments.text("--node")) {
    request.mutable_list_nodes()->add_names(*node);
    state.view = tui::View::node;
    state.pane(tui::View::cluster).selected = ask().nodes().nodes(0).record().name();
  } else if (const auto job = arguments.text("--job")) {
    request.set_show(*job);
    state.view = tui::View::job;
    model.named_job = ask().job();
    // The overview has a task that is still running only as part of its array.
    const uint64_t id = model.named_job.id();
    state.pane(tui::View::jobs).selected =
        std::to_string(wire::has_ended(model.named_job) ? id : wire::whole_job(id));
  } else if (arguments.has("--jobs")) {
    state.view = tui::View::jobs;
  }
  return state;
}

uint32_t printout_width(const Arguments& arguments) {
  if (const auto given = arguments.number("--width", 20, 1000)) return *given;
  const auto size = isatty(STDOUT_FILENO) == 1 ? client::window_size() : std::nullopt;
  return size && size->columns() > 0 ? size->columns() : usual_width;
}

int top(const Arguments& arguments) {
  const bool once = arguments.has("--once");
  if (!once && arguments.has("--width")) throw usage_error("--width goes with --once");
  if (!once && (isatty(STDIN_FILENO) != 1 || isatty(STDOUT_FILENO) != 1))
    throw usage_error("top needs a terminal",
                      "over SSH, use ssh -t; for text, use: beoctl top --once");
  const int width = static_cast<int>(printout_width(arguments));
  client::Head head = client::Head::for_reading();
  if (head.distant() == nullptr && head.was_stopped())
    throw Error("the cluster is stopped", "beoctl up");
  tui::Model model;
  tui::State state = first_state(arguments, head, model);
  if (!once)
    return tui::run_dashboard(head, std::move(model), std::move(state), arguments.has("--ascii"));
  print(tui::one_frame(head, std::move(model), std::move(state), width, arguments.has("--ascii")));
  return 0;
}

}  // namespace

Command top_command() {
  return {"top",
          "",
          "Watch the whole cluster, as htop watches one machine.\nF1 lists the keys, and q quits.",
          "beoctl top --job last",
          {{{"--node"}, "HOST", "start on this node"},
           {{"--job"}, "JOB", "start on this job"},
           {{"--jobs"}, "", "start on the list of jobs"},
           {{"--once"}, "", "print one frame as text; needs no terminal"},
           {{"--width"}, "N", "with --once, use N columns"},
           {{"--ascii"}, "", "draw with ASCII alone"}},
          top};
}

}  // namespace beo::cli

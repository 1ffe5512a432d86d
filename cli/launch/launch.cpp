#include "cli/launch/launch.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/launch/output_file.h"
#include "cli/print/print.h"
#include "cli/print/report.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/random.h"
#include "lib/client/terminal.h"
#include "lib/client/view/background.h"
#include "lib/client/view/stdin_source.h"
#include "lib/mpi/rank_environment.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void describe_exec_stdio(wire::Stdio& stdio, const Arguments& arguments) {
  stdio.set_lossless(!arguments.has("-d") && !(arguments.has("-l") && isatty(STDOUT_FILENO) == 1));
}

void describe_stdio(wire::Stdio& stdio, const Arguments& arguments) {
  const bool detached = arguments.has("-d");
  // `id=$(beoctl run -d ...)` is typed at a terminal too, but the job's output does not go there.
  stdio.set_out_is_terminal(isatty(STDOUT_FILENO) == 1);
  stdio.set_err_is_terminal(isatty(STDERR_FILENO) == 1 && (!detached || stdio.out_is_terminal()));
  *stdio.mutable_window() = client::window_size().value_or(wire::WindowSize());
  stdio.set_lossless(!detached && !stdio.out_is_terminal());
}

// Two streams have no order between them, so what goes to one place is one stream from the start.
bool goes_to_one_place(const Arguments& arguments, const LaunchExtras& extras) {
  if (arguments.has("-d")) return arguments.has("-o");
  struct stat null{};
  struct stat out{};
  const bool is_discarded = stat("/dev/null", &null) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
                            out.st_rdev == null.st_rdev;
  return !extras.collect && same_file(STDOUT_FILENO, STDERR_FILENO) &&
         (!is_discarded || arguments.has("-o"));
}

bool leaves_the_count_open(const wire::JobSpec& spec) {
  return spec.demand().ranks() == 0 && !spec.demand().takes_no_slot() && !spec.has_array();
}

// Nobody can type to every node, task or attempt.
bool repeats_input(const wire::JobSpec& spec) {
  return spec.has_exec() || spec.has_array() || spec.restarts() != 0;
}

void describe_input(wire::JobSpec& spec) {
  wire::Stdio& stdio = *spec.mutable_stdio();
  stdio.set_no_input(repeats_input(spec) ? client::StdinSource::is_absent()
                                         : client::StdinSource::is_exhausted());
  stdio.set_input(stdio.interactive() || isatty(STDIN_FILENO) == 1 ? wire::FROM_TERMINAL
                  : client::StdinSource::is_a_file()               ? wire::FROM_FILE
                                                                   : wire::FROM_PIPE);
}

wire::Job submit(client::Head& head, client::Connection& controller, const wire::JobSpec& spec,
                 const std::string& password) {
  wire::Request request;
  request.set_password(password);
  *request.mutable_submit() = spec;
  request.mutable_submit()->set_token(random_number() | 1);
  try {
    return head.insist(controller, request).job();
  } catch (const client::ControllerGone&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("job not started: {}", error.what()), error.fix());
  }
}

// A file is always fed from the background, so that a detach does not cut it short. A pipe is only
// with -d: its writer dies with the login. A terminal's input is for whoever attaches.
bool needs_feeder(const wire::Stdio& stdio, bool detached) {
  return !stdio.no_input() &&
         (stdio.input() == wire::FROM_FILE || (detached && stdio.input() == wire::FROM_PIPE));
}

int leave_detached(const wire::Job& job, const wire::JobSpec& spec) {
  if (job.outcome().state() == wire::FAILED && job.was_refused())
    throw Error("job not started: " + job.outcome().reason(), job.outcome().fix());
  if (leaves_the_count_open(spec))
    say(job.has_placement()
            ? placement_of(job)
            : "without -np, it will start as many ranks as its nodes have room for");
  for (const auto& warning : job.placement().warnings()) say("warning: " + warning);
  if (job.state() == wire::QUEUED)
    say(fmt::format("job {} is queued: {}", job.id(), job.wait_reason()));
  if (job.state() == wire::CANCELLED) complain(report_of(job));
  print(fmt::format("{}\n", job.id()));
  return 0;
}

int exit_code_of(const client::ViewEnd& end, const wire::JobSpec& spec, const wire::Watch& watch) {
  if (spec.kill_on_detach() && !wire::has_ended(end.job)) {
    say(fmt::format("job {} is cancelled, as --kill-on-detach asked", end.job.id()));
    return exit_code::cancelled;
  }
  const int code = conclude(end);
  if (code != 0 || !watch.lossless() || !end.missed_output) return code;
  say(fmt::format("job {} succeeded, but not all of its output could be delivered", end.job.id()));
  return exit_code::refused;
}

}  // namespace

std::vector<Flag> launch_flags() {
  return {{{"-d", "--detach"}, "", "print the job's id and return at once"},
          {{"-l", "--label", "-prepend-rank"}, "", "start each line with its rank"},
          {{"-o", "--output"}, "FILE", "also write the output to FILE; %j is the job's id"},
          {{"--kill-on-detach"}, "", "cancel the job if this command ends first"}};
}

int launch(client::Head& head, wire::JobSpec spec, const Arguments& arguments,
           const LaunchExtras& extras) {
  const bool detached = arguments.has("-d");
  spec.set_kill_on_detach(arguments.has("--kill-on-detach"));
  if (spec.kill_on_detach() && detached)
    throw usage_error("-d with --kill-on-detach would cancel the job at once");
  (spec.has_exec() ? describe_exec_stdio : describe_stdio)(*spec.mutable_stdio(), arguments);
  spec.mutable_stdio()->set_is_merged(goes_to_one_place(arguments, extras));
  spec.mutable_stdio()->set_is_static(spec.stdio().is_static() && detached);
  spec.set_is_detached(detached);
  spec.set_is_distant(head.distant() != nullptr);
  spec.set_calling_step(variable(step_variable).value_or(""));
  describe_input(spec);
  describe_output_file(spec, head, arguments);
  const bool is_fed = needs_feeder(spec.stdio(), detached);
  // `ssh head beoctl run -d` has a pipe for stdin too, with nothing in it.
  spec.set_has_feeder(is_fed && client::StdinSource::has_data());
  const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

  using Settings = client::Head::Settings;
  client::Connection controller =
      head.connect(spec.has_exec() ? Settings::ignored : Settings::if_in_a_file);
  client::catch_signals();  // from here on, Ctrl-C must not leave a job that nobody knows of
  const wire::Job job = submit(head, controller, spec, extras.password);
  for (const std::string& note : job.notes()) say(note);
  if (is_fed) client::feed_in_background(head, job.id(), detached);
  start_output_file(head, controller, job, spec, arguments);
  if (detached) return leave_detached(job, spec);

  client::ViewOptions options{
      .role = client::Role::launcher,
      .on_progress = extras.on_progress,
      .leaves_stdin = is_fed || (repeats_input(spec) && spec.stdio().no_input()),
      .tells_progress = true,
      .tells_placement = leaves_the_count_open(spec),
      .full_screen = true};
  ProgressBar bar;
  if (spec.has_array()) show_tasks(options, bar);
  options.print.label = arguments.has("-l");
  options.ends_with_caller = !spec.calling_step().empty() && !spec.has_exec();
  options.watch.set_job(std::to_string(job.id()));
  options.watch.set_follow(true);
  options.print.collect = extras.collect;
  options.watch.set_lossless(spec.has_exec() ? spec.stdio().lossless()
                                             : !spec.stdio().out_is_terminal());
  options.watch.set_owner(spec.kill_on_detach());
  client::ViewEnd end = client::view(head, std::move(controller), options);
  if (end.job.id() == 0) end.job = job;
  // The caller's next command may read on in the same file.
  const off_t input_end = input_start + static_cast<off_t>(end.job.input_bytes());
  if (is_fed && input_end > lseek(STDIN_FILENO, 0, SEEK_CUR))
    lseek(STDIN_FILENO, input_end, SEEK_SET);
  if (end.has_cut_input)
    say(fmt::format(
        "its input is cut off here; what waits for more can get it from: beoctl attach {}",
        job.id()));
  if (extras.on_end && end.how == client::ViewEnd::How::finished) extras.on_end(end.job);
  return exit_code_of(end, spec, options.watch);
}

}  // namespace beo::cli

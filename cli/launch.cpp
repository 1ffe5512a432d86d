#include "cli/launch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "cli/print.h"
#include "cli/words.h"
#include "lib/base/files.h"
#include "lib/base/units.h"
#include "lib/client/background.h"
#include "lib/client/signals.h"
#include "lib/client/stdin_source.h"
#include "lib/client/terminal.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void describe_stdio(wire::Stdio& stdio, const Arguments& arguments) {
  const bool detached = arguments.has("-d");
  // `id=$(beoctl run -d ...)` is typed at a terminal too, but the job's output does not go there.
  stdio.set_out_is_terminal(isatty(STDOUT_FILENO) == 1);
  stdio.set_err_is_terminal(isatty(STDERR_FILENO) == 1 && (!detached || stdio.out_is_terminal()));
  *stdio.mutable_window() = client::window_size().value_or(wire::WindowSize());
  stdio.set_owed(arguments.has("-o") || (!detached && !stdio.out_is_terminal()));
  stdio.set_no_input(client::StdinSource::is_exhausted());
}

std::string with_id(std::string path, uint64_t id) {
  for (size_t at = 0; (at = path.find("%j", at)) != std::string::npos;)
    path.replace(at, 2, std::to_string(id));
  return path;
}

// Before the job exists, and so before its id is known.
void check_writable(const std::string& path) {
  const std::string folder = parent_of(path).empty() ? "." : parent_of(path);
  if (folder.find("%j") != std::string::npos)
    throw usage_error("-o can have %j only in the file's own name");
  const Fd existing(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!existing && (errno != ENOENT || access(folder.c_str(), W_OK | X_OK) != 0)) {
    throw_errno("cannot write " + path);
  }
}

wire::Job submit(client::Connection& controller, wire::JobSpec spec) {
  wire::Request request;
  *request.mutable_submit() = std::move(spec);
  try {
    return controller.call(request).job();
  } catch (const Error& error) {
    throw Error(fmt::format("job not started: {}", error.what()), error.fix());
  }
}

Fd start_copy(client::Head& head, const wire::Job& job, const std::string& path, bool label) {
  try {
    const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return client::copy_in_background(head, job.id(), file, {.label = label});
  } catch (const Error& error) {
    say(fmt::format("warning: {}; the output is in: beoctl logs {}", error.what(), job.id()));
    return {};
  }
}

int leave_detached(client::Head& head, const wire::Job& job, bool has_input) {
  // A terminal's input is for whoever attaches later.
  if (has_input && isatty(STDIN_FILENO) != 1) client::feed_in_background(head, job.id());
  for (const auto& warning : job.placement().warnings()) say("warning: " + warning);
  if (job.state() == wire::QUEUED)
    say(fmt::format("job {} is queued: {}", job.id(), job.wait_reason()));
  print(fmt::format("{}\n", job.id()));
  return 0;
}

}  // namespace

std::vector<Flag> launch_flags() {
  return {{{"-d", "--detach"}, "", "print the job's id and return at once"},
          {{"-l", "--label", "-prepend-rank"}, "", "start each line with its rank"},
          {{"-o", "--output"}, "FILE", "also write the output to FILE; %j is the job's id"},
          {{"--kill-on-detach"}, "", "cancel the job if this command ends first"}};
}

int launch(client::Head& head, wire::JobSpec spec, const Arguments& arguments) {
  spec.set_kill_on_detach(arguments.has("--kill-on-detach"));
  if (spec.kill_on_detach() && arguments.has("-d"))
    throw usage_error("-d with --kill-on-detach would cancel the job at once");
  describe_stdio(*spec.mutable_stdio(), arguments);
  const auto copy_path = arguments.text("-o");
  if (copy_path) check_writable(*copy_path);

  client::Connection controller = head.connect();
  client::catch_signals();  // from here on, Ctrl-C must not leave a job that nobody knows of
  const wire::Job job = submit(controller, spec);
  const Fd copy =
      copy_path ? start_copy(head, job, with_id(*copy_path, job.id()), arguments.has("-l")) : Fd();
  if (arguments.has("-d"))
    return leave_detached(head, job, !spec.stdio().no_input() && !job.interactive());

  client::ViewOptions options{
      .role = client::Role::launcher, .tells_progress = true, .full_screen = true};
  options.print.label = arguments.has("-l");
  options.watch.set_job(std::to_string(job.id()));
  options.watch.set_follow(true);
  options.watch.set_owed(!spec.stdio().out_is_terminal());
  options.watch.set_owner(spec.kill_on_detach());
  client::ViewEnd end = client::view(head, std::move(controller), options);
  if (end.job.id() == 0) end.job = job;
  if (copy && end.how == client::ViewEnd::How::finished) {
    const std::string trouble = read_all(copy.get(), "a pipe", default_file_limit);
    if (!trouble.empty())
      say(fmt::format("warning: {} is not complete: {}", with_id(*copy_path, job.id()), trouble));
  }
  if (spec.kill_on_detach() && !wire::has_ended(end.job)) {
    say(fmt::format("job {} is cancelled, as --kill-on-detach asked", job.id()));
    return exit_code::cancelled;
  }
  return conclude(end);
}

Error report_of(const wire::Job& job) {
  const wire::Outcome& outcome = job.outcome();
  std::string text = fmt::format("job {} ", job.id());
  if (job.state() == wire::CANCELLED) {
    text += "was cancelled" + std::string(outcome.reason().starts_with("by ") ? " " : ": ");
  } else if (job.state() == wire::SUCCEEDED) {
    text += "succeeded";
  } else {
    text += job.state() == wire::TIMEOUT ? "was ended: "
            : job.launched()             ? "failed: "
                                         : "not started: ";
  }
  text += outcome.reason();
  if (!outcome.detail().empty()) text += "\n" + outcome.detail();
  if (job.lost_output_bytes() != 0) {
    text += fmt::format("\nits log lacks {} of output, for which there was no room",
                        format_size(job.lost_output_bytes()));
  }
  return Error(text, outcome.fix(), outcome.exit_code());
}

int conclude(const client::ViewEnd& end) {
  using How = client::ViewEnd::How;
  const wire::Job& job = end.job;
  if (end.how == How::finished) {
    if (job.state() != wire::SUCCEEDED || !job.outcome().detail().empty() ||
        job.lost_output_bytes() != 0) {
      complain(report_of(job));
    }
    return job.outcome().exit_code();
  }
  if (end.how == How::unwritable && end.write_error != EPIPE)
    say("cannot write the output: " + errno_text(end.write_error));
  if (end.how == How::stopped) {
    say(fmt::format("the cluster was stopped; job {} is still {}", job.id(), state_of(job)));
  } else if (wire::has_ended(job)) {
    say(fmt::format("job {0} has ended; all of its output: beoctl logs {0}", job.id()));
  } else if (job.id() != 0) {
    say(fmt::format("detached; job {0} goes on. To come back: beoctl attach {0}", job.id()));
  }
  return end.how == How::interrupted && job.state() == wire::CANCELLED ? exit_code::cancelled
                                                                       : exit_code::detached;
}

}  // namespace beo::cli

#include "cli/print/report.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <set>

#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/task_id.h"

namespace beo::cli {
namespace {

std::string how_far_it_came(const wire::Job& exec) {
  const std::set<uint32_t> begun(exec.begun().begin(), exec.begun().end());
  std::map<std::string, std::vector<std::string>> by_fate;
  for (const auto& [rank, facts] : ranks_of(exec)) {
    const bool has_finished = facts.exit != nullptr && !facts.exit->victim();
    by_fate[has_finished           ? "had finished"
            : begun.contains(rank) ? "was broken off"
                                   : "had not begun"]
        .push_back(*facts.node);
  }
  std::string text;
  for (const auto& [fate, nodes] : by_fate) text += "\nit " + fate + " on " + fold_hosts(nodes);
  return text;
}

// Across NFS nothing stops a running program from being overwritten.
bool died_of_a_rebuild(const wire::Job& job) {
  const int signal = job.outcome().exit_code() - exit_code::signal_base;
  if (signal != SIGBUS && signal != SIGSEGV && signal != SIGILL) return false;
  const std::string& name = job.argv(0);
  struct stat file{};
  if (name.find('/') == name.npos ||
      stat((name[0] == '/' ? name : job.directory() + "/" + name).c_str(), &file) != 0)
    return false;
  const int64_t changed_ms = file.st_ctim.tv_sec * 1000 + file.st_ctim.tv_nsec / 1'000'000;
  return changed_ms > job.started_ms() && changed_ms <= job.ended_ms();
}

}  // namespace

Error report_of(const wire::Job& job) {
  const wire::Outcome& outcome = job.outcome();
  std::string text = fmt::format("job {} ", wire::job_label(job.id()));
  if (job.state() == wire::CANCELLED) {
    text += "was cancelled" + std::string(outcome.reason().starts_with("by ") ? " " : ": ");
  } else if (job.state() == wire::SUCCEEDED) {
    text += "succeeded";
  } else {
    text += job.state() == wire::TIMEOUT ? "was ended: "
            : job.launched()             ? "failed: "
                                         : "not started: ";
  }
  if (job.attempt() > 1 && job.state() != wire::SUCCEEDED && job.state() != wire::CANCELLED)
    text.insert(text.size() - 2, fmt::format(" in attempt {}", job.attempt()));
  text += outcome.reason();
  if (!outcome.detail().empty()) text += "\n" + outcome.detail();
  if (job.is_exec() && job.state() == wire::CANCELLED) text += how_far_it_came(job);
  if (died_of_a_rebuild(job))
    text += "\n" + job.argv(0) +
            " was rewritten while it ran; give a new build a new name until the job has ended";
  if (job.lost_output_bytes() != 0) {
    text += fmt::format("\nits log lacks {} of output, for which there was no room",
                        format_size(job.lost_output_bytes()));
  }
  if (!job.copy_failure().empty())
    text += fmt::format("\nthe file of -o is not complete ({}); see: beoctl logs {}",
                        job.copy_failure(), wire::job_label(job.id()));
  return Error(text, outcome.fix(), outcome.exit_code());
}

void show_tasks(client::ViewOptions& options, ProgressBar& bar) {
  options.on_progress = [&bar](const wire::Job* job) {
    if (job == nullptr || !job->has_tasks() || !wire::is_running(*job)) return bar.hide();
    const wire::TaskCounts& tasks = job->tasks();
    bar.show(tasks.succeeded() + tasks.failed() + tasks.cancelled(), tasks.total(),
             progress_of(tasks));
  };
}

int conclude(const client::ViewEnd& end) {
  using How = client::ViewEnd::How;
  const wire::Job& job = end.job;
  if (end.how == How::finished) {
    if (job.state() != wire::SUCCEEDED || !job.outcome().detail().empty() ||
        job.lost_output_bytes() != 0 || !job.copy_failure().empty()) {
      complain(report_of(job));
    }
    const int code = job.outcome().exit_code();
    return code == 0 && !job.copy_failure().empty() ? exit_code::refused : code;
  }
  if (end.how == How::unwritable && end.write_error != EPIPE)
    say("cannot write the output: " + errno_text(end.write_error));
  if (end.how == How::stopped) {
    say(fmt::format("the cluster was stopped; job {} is still {}", wire::job_label(job.id()),
                    state_of(job)));
  } else if (wire::has_ended(job)) {
    say(fmt::format("job {0} has ended; all of its output: beoctl logs {0}",
                    wire::job_label(job.id())));
  } else if (job.id() != 0) {
    say(fmt::format("detached; job {0} goes on. To come back: beoctl attach {0}",
                    wire::job_label(job.id())));
  }
  return end.how == How::interrupted && job.outcome().state() == wire::CANCELLED
             ? exit_code::cancelled
             : exit_code::detached;
}

void each_job(client::Connection& controller, wire::ListJobs which,
              const std::function<void(const wire::Job&)>& visit) {
  wire::Request request;
  *request.mutable_list_jobs() = std::move(which);
  for (;;) {
    const wire::Reply page = controller.call(request);
    if (page.jobs().jobs().empty()) return;
    for (const wire::Job& job : page.jobs().jobs()) visit(job);
    request.mutable_list_jobs()->set_after(page.jobs().jobs().rbegin()->id());
  }
}

wire::Job array_named(client::Connection& controller, const std::string& job) {
  wire::Request request;
  request.set_show(job);
  wire::Job array = controller.call(request).job();
  if (!array.has_tasks()) throw Error("job " + wire::job_label(array.id()) + " is not an array");
  return array;
}

}  // namespace beo::cli

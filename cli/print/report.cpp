#include "cli/print/report.h"

#include <fmt/core.h>

#include <cerrno>

#include "lib/client/words.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/task_id.h"

namespace beo::cli {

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

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/print/print.h"
#include "cli/print/report.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

// All are looked up first, so that a wrong name deletes nothing.
std::set<uint64_t> choose_jobs(client::Connection& controller, const Arguments& arguments,
                               std::optional<Millis> age) {
  std::set<uint64_t> ids;
  for (const std::string& name : arguments.operands) {
    if (name.empty()) throw usage_error("a job's name cannot be empty");
    wire::Request request;
    request.set_show(name);
    const wire::Job job = controller.call(request).job();
    if (wire::is_task(job.id()))
      throw Error("a task goes only with its array",
                  fmt::format("beoctl clean {}", wire::whole_job(job.id())));
    if (!wire::has_ended(job))
      throw Error(fmt::format("job {} has not ended", job.id()),
                  fmt::format("beoctl kill {}", job.id()));
    ids.insert(job.id());
  }
  if (!arguments.operands.empty()) return ids;
  wire::ListJobs which;
  which.set_all(true);
  const int64_t latest_end = age ? unix_millis() - age->count() : INT64_MAX;
  each_job(controller, which, [&](const wire::Job& job) {
    if (wire::has_ended(job) && job.ended_ms() <= latest_end) ids.insert(job.id());
  });
  return ids;
}

int clean(const Arguments& arguments) {
  const auto age = arguments.duration("--older-than");
  if (!arguments.operands.empty() + age.has_value() + arguments.has("--all") != 1)
    throw usage_error("say what to delete in one way: with jobs, with --older-than, or with --all",
                      "for example: beoctl clean --older-than 30d");
  client::Connection controller =
      client::Head::for_reading().connect(client::Head::Settings::ignored);
  wire::Request request;
  wire::Delete& order = *request.mutable_delete_job();
  order.set_keeps_record(arguments.has("--logs-only"));
  order.set_is_dry_run(arguments.has("--dry-run"));
  int code = 0;
  int64_t jobs = 0;
  uint64_t bytes = 0;
  for (const uint64_t id : choose_jobs(controller, arguments, age)) {
    order.set_job(id);
    try {
      for (bool has_more = true; has_more;) {
        const wire::Deleted deleted = controller.call(request).deleted();
        bytes += deleted.log_bytes();
        has_more = deleted.has_more();
      }
      ++jobs;
    } catch (const client::ControllerGone&) {
      throw;
    } catch (const Error& error) {
      complain(error);
      code = exit_code::failure;
    }
  }
  print(fmt::format("{} {} of logs {} {}\n", order.is_dry_run() ? "would delete" : "deleted",
                    format_size(bytes), order.keeps_record() ? "of" : "and the records of",
                    count_of(jobs, "job")));
  return code;
}

}  // namespace

Command clean_command() {
  return {"clean",
          "[JOB...]",
          "Delete old jobs and their logs, to free the head's disk.\n"
          "Jobs that are running or queued stay, and so do the files of -o.",
          "beoctl clean --older-than 30d",
          {{{"--older-than"}, "DURATION", "the jobs that ended longer ago than this"},
           {{"--all", "-a"}, "", "every job that has ended"},
           {{"--logs-only"}, "", "keep their records"},
           {{"--dry-run"}, "", "only say how much that would be"}},
          clean};
}

}  // namespace beo::cli

#include "daemon/controller/api/job_requests.h"

#include <fmt/core.h>

#include <csignal>

#include "lib/base/text.h"
#include "lib/joblog/tail.h"
#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr uint64_t slice_bytes = 4 << 20;
constexpr size_t page_bytes = 1 << 20;

// A long search for the tail goes in slices, between which the controller does its other work.
void start_watching(const JobRecords& records, Sessions& sessions, net::Loop& loop, Client& client,
                    const wire::Watch& request, uint64_t job, TailSearch tail) {
  Session& session = sessions.open(records.find(job));
  const bool is_bounded = request.tail_bytes() != 0;
  if (!tail.go_back(session.log(), is_bounded ? request.tail_bytes() : slice_bytes) &&
      !is_bounded) {
    return loop.post(client.later([&records, &sessions, &loop, request, job, tail](Client& asker) {
      start_watching(records, sessions, loop, asker, request, job, tail);
    }));
  }
  wire::Watching start;
  start.set_offset(request.has_tail_lines() ? tail.offset() : request.offset());
  start.set_surplus_lines(tail.surplus_lines());
  start.set_is_damaged(sessions.is_shorter_than_recorded(job));
  start.set_log_removed(records.store.is_log_removed(job));
  session.watch(client, request, std::move(start));
}

}  // namespace

uint64_t JobRecords::id_of(const std::string& job) const {
  if (job.empty()) {
    const auto running = active.running();
    if (running.size() == 1) return running[0]->id();
  }
  if (job.empty() || job == "last") return store.last_job();
  if (const auto number = parse_integer(job)) return std::max<int64_t>(0, *number);
  if (const uint64_t named = store.job_named(job)) return named;
  const size_t dot = job.rfind('.');
  const int64_t index = dot == job.npos ? -1 : parse_integer(job.substr(dot + 1)).value_or(-1);
  const uint64_t array = index < 0 || index > INT32_MAX ? 0 : id_of(job.substr(0, dot));
  return array == 0 || array > INT32_MAX ? 0 : wire::task_id(array, index);
}

// Names collide all the time, since a job is named after its program.
void JobRecords::refuse_if_ambiguous(const std::string& name) const {
  if (name == "last" || parse_integer(name)) return;
  std::vector<std::string> ids;
  for (const uint64_t id : store.active_jobs_named(name, 20)) ids.push_back(std::to_string(id));
  if (ids.size() > 1)
    throw Error(fmt::format("several jobs are named {}: {}", printable(name), join(ids, ", ")),
                "give its id");
}

wire::Job JobRecords::find(const std::string& job) const {
  const uint64_t id = id_of(job);
  if (const Job* const found = active.find(id)) return found->record;
  if (auto stored = store.job(id)) return std::move(*stored);
  if (wire::is_task(id) && store.job(wire::whole_job(id))) {
    throw Error(
        fmt::format("job {} has not started a task {}", wire::whole_job(id), wire::task_index(id)),
        fmt::format("beoctl jobs --tasks {}", wire::whole_job(id)));
  }
  if (store.next_job() == 1) throw Error("no job has been run yet", "beoctl run PROGRAM");
  throw Error("there is no job " + printable(job), "beoctl jobs -a");
}

wire::JobSpec JobRecords::spec_to_repeat(const std::string& job) const {
  const uint64_t id = find(job).id();
  wire::JobSpec spec = store.spec(id);
  spec.clear_after();
  if (wire::is_task(id)) *spec.mutable_array() = array_with({wire::task_index(id)});
  return spec;
}

wire::Reply job_reply(wire::Job job) {
  wire::Reply reply;
  *reply.mutable_job() = std::move(job);
  return reply;
}

wire::JobList JobRecords::list(const wire::ListJobs& request) const {
  wire::JobList page;
  size_t bytes = 0;
  const auto add = [&](wire::Job job) {
    if (const Job* const found = active.find(job.id())) job = found->record;
    bytes += job.ByteSizeLong();
    if (request.all() || !wire::has_ended(job)) *page.add_jobs() = std::move(job);
    return bytes < page_bytes;
  };
  if (request.tasks_of() != 0) {
    store.each_task(request.tasks_of(), request.after(), add);
  } else {
    store.each_job(!request.all(), request.after(), add);
  }
  return page;
}

void kill(const JobRecords& records, JobManager& jobs, Waiters& waiters, Client& client,
          const wire::Kill& request) {
  const uint64_t id = records.find(request.job()).id();
  records.refuse_if_ambiguous(request.job());
  const auto current = [&records, id] { return job_reply(records.find(id)); };
  if (request.signal() != 0 && request.signal() != SIGTERM && request.signal() != SIGKILL) {
    jobs.signal(id, request.signal());
    return client.send(current());
  }
  jobs.cancel(id, "by beoctl kill", request.signal() == SIGKILL, Clock::now());
  const auto ended = [&records, &jobs, id] {
    const Job* const job = records.active.find(id);
    return (job == nullptr || wire::has_ended(job->record)) && !jobs.is_cancelling();
  };
  waiters.reply_when(client, ended, Time::max(), current);
}

wire::Reply delete_job(const JobRecords& records, Sessions& sessions, const wire::Delete& request) {
  const uint64_t id = records.find(request.job()).id();
  if (records.active.find(id) != nullptr || wire::is_task(id))
    throw Error(fmt::format("job {} has not ended, or is a task", wire::job_label(id)));
  // Its follower would not know whether it had succeeded.
  if (!request.keeps_record() && records.active.has_follower(id))
    throw Error(fmt::format("job {} is kept, since a queued job is to follow it", id),
                fmt::format("beoctl clean --logs-only {}", id));
  wire::Reply reply;
  *reply.mutable_deleted() = sessions.remove(request);
  return reply;
}

void watch(const JobRecords& records, Sessions& sessions, net::Loop& loop, Client& client,
           const wire::Watch& request) {
  const wire::Job job = records.find(request.job());
  sessions.leave(client);
  start_watching(records, sessions, loop, client, request, job.id(),
                 TailSearch(sessions.open(job).log(), request.tail_lines(),
                            {request.ranks().begin(), request.ranks().end()}));
}

void steer(JobManager& jobs, Sessions& sessions, Client& client, const wire::Request& request) {
  const uint64_t id = client.watched_job;
  Session* const session = sessions.find(id);
  if (session == nullptr) throw Error("no job is being watched");
  if (request.has_cancel()) {
    session->skip_ahead(client);
    jobs.cancel(id, request.cancel().reason(), request.cancel().at_once(), Clock::now());
  } else if (request.has_resize()) {
    session->resize(client, request.resize());
  } else if (request.has_input()) {
    if (const auto failure = sessions.add_input(client, request.input()))
      jobs.cancel(id, *failure, false, Clock::now());
  } else if (request.has_copied()) {
    sessions.copied(id, request.copied());
    if (request.copied().is_complete()) jobs.catch_up(Clock::now());
  } else {
    jobs.note_copy_failure(id, request.copy_failure());
    jobs.catch_up(Clock::now());
  }
}

}  // namespace beo::controller

#include <csignal>

#include "daemon/controller/api/requests.h"
#include "daemon/controller/jobs/share_needs.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/joblog/tail.h"
#include "lib/mpi/hydra.h"
#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr uint64_t room_for_a_job = 1 << 20;
constexpr uint64_t slice_bytes = 4 << 20;
constexpr size_t page_bytes = 1 << 20;

uint64_t id_of(const Cluster& cluster, const std::string& job) {
  if (job.empty()) {
    const auto running = cluster.dispatcher.running();
    if (running.size() == 1) return running[0]->id();
  }
  if (job.empty() || job == "last") return cluster.store.last_job();
  if (const auto number = parse_integer(job)) return std::max<int64_t>(0, *number);
  if (const uint64_t named = cluster.store.job_named(job)) return named;
  const size_t dot = job.rfind('.');
  const int64_t index = dot == job.npos ? -1 : parse_integer(job.substr(dot + 1)).value_or(-1);
  const uint64_t array = index < 0 || index > INT32_MAX ? 0 : id_of(cluster, job.substr(0, dot));
  return array == 0 || array > INT32_MAX ? 0 : wire::task_id(array, index);
}

// Adds what the client cannot know.
void complete_spec(const Cluster& cluster, wire::JobSpec& spec) {
  cluster.roster.resolve_names(*spec.mutable_demand());
  note_share_needs(spec, cluster.settings);
  relate(cluster, spec);
}

wire::Job new_job(const wire::JobSpec& spec) {
  if (spec.command().argv().empty()) throw Error("there is no program to run");
  wire::Job job;
  job.set_name(spec.name());
  job.set_attempt(1);
  *job.mutable_argv() = spec.command().argv();
  job.set_directory(spec.command().directory());
  job.set_submitted_ms(unix_millis());
  job.set_interactive(spec.stdio().interactive());
  job.set_is_trial(spec.is_trial());
  job.set_is_exec(spec.has_exec());
  if (spec.has_array()) job.mutable_tasks()->set_total(indexes_of(spec.array()).size());
  return job;
}

// A long search for the tail goes in slices, between which the controller does its other work.
void start_watching(Cluster& cluster, Client& client, const wire::Watch& request, uint64_t job,
                    TailSearch tail) {
  Session& session = cluster.sessions.open(find_job(cluster, job));
  const bool is_bounded = request.tail_bytes() != 0;
  if (!tail.go_back(session.log(), is_bounded ? request.tail_bytes() : slice_bytes) &&
      !is_bounded) {
    return cluster.loop.post([&cluster, weak = client.weak_from_this(), request, job, tail] {
      if (const auto asker = weak.lock())
        answer(*asker, [&] { start_watching(cluster, *asker, request, job, tail); });
    });
  }
  wire::Watching start;
  start.set_offset(request.has_tail_lines() ? tail.offset() : request.offset());
  start.set_surplus_lines(tail.surplus_lines());
  start.set_log_removed(cluster.store.is_log_removed(job));
  session.watch(client, request, std::move(start));
}

}  // namespace

// Names collide all the time, since a job is named after its program.
void refuse_if_ambiguous(const Cluster& cluster, const std::string& name) {
  if (name == "last" || parse_integer(name)) return;
  std::vector<std::string> ids;
  cluster.store.each_job(true, 0, [&](const wire::Job& job) {
    if (job.name() == name) ids.push_back(std::to_string(job.id()));
    return ids.size() < 20;
  });
  if (ids.size() > 1)
    throw Error(fmt::format("several jobs are named {}: {}", printable(name), join(ids, ", ")),
                "give its id");
}

wire::Job find_job(const Cluster& cluster, const std::string& job) {
  const uint64_t id = id_of(cluster, job);
  if (const wire::Job* const active = cluster.dispatcher.find(id)) return *active;
  if (auto stored = cluster.store.job(id)) return std::move(*stored);
  if (wire::is_task(id) && cluster.store.job(wire::whole_job(id))) {
    throw Error(
        fmt::format("job {} has not started a task {}", wire::whole_job(id), wire::task_index(id)),
        fmt::format("beoctl jobs --tasks {}", wire::whole_job(id)));
  }
  if (cluster.store.last_job() == 0) throw Error("no job has been run yet", "beoctl run PROGRAM");
  throw Error("there is no job " + printable(job), "beoctl jobs -a");
}

wire::Job find_job(const Cluster& cluster, uint64_t id) {
  return find_job(cluster, wire::job_label(id));
}

wire::JobSpec spec_to_repeat(const Cluster& cluster, const std::string& job) {
  const uint64_t id = find_job(cluster, job).id();
  wire::JobSpec spec = cluster.store.spec(id);
  spec.clear_after();
  if (wire::is_task(id)) *spec.mutable_array() = array_with({wire::task_index(id)});
  return spec;
}

wire::Reply job_reply(wire::Job job) {
  wire::Reply reply;
  *reply.mutable_job() = std::move(job);
  return reply;
}

wire::Reply plan(const Cluster& cluster, wire::JobSpec spec) {
  complete_spec(cluster, spec);
  wire::Job job = new_job(spec);
  const Decision decision = cluster.dispatcher.plan(spec, Clock::now());
  if (const auto* const placement = std::get_if<wire::Placement>(&decision)) {
    *job.mutable_placement() = *placement;
    job.set_machinefile(hydra::machinefile(*placement));
  } else {
    job.set_wait_reason(std::get<Wait>(decision).reason);
  }
  return job_reply(std::move(job));
}

wire::Reply submit(Cluster& cluster, wire::JobSpec spec, const std::string& password) {
  if (const uint64_t id = cluster.store.job_with_token(spec.token()))
    return job_reply(find_job(cluster, id));
  if (!cluster.log_store.has_room(room_for_a_job)) {
    throw Error("the head's disk is full, so a job and its output cannot be recorded",
                "free some space on the disk that holds " + cluster.folder.root);
  }
  complete_spec(cluster, spec);
  const Decision decision = cluster.dispatcher.plan(spec, Clock::now());
  if (const auto* const wait = std::get_if<Wait>(&decision);
      wait != nullptr && spec.demand().takes_no_slot()) {
    throw Error(wait->reason, "beoctl nodes");
  }
  wire::Job job = new_job(spec);
  cluster.store.add_job(job, spec);
  const uint64_t id = job.id();
  log("job {} submitted: {}", id, job.name());
  cluster.sessions.open_active(job, spec, Clock::now());
  cluster.dispatcher.add(std::move(job), std::move(spec), Clock::now(), password);
  job = find_job(cluster, id);
  // Starting it has made its id safe from a power cut. Otherwise that is still to do.
  if (job.state() == wire::QUEUED) cluster.store.save_job(job, true);
  return job_reply(std::move(job));
}

wire::Reply list_jobs(const Cluster& cluster, const wire::ListJobs& request) {
  wire::Reply reply;
  wire::JobList& page = *reply.mutable_jobs();
  size_t bytes = 0;
  const auto add = [&](wire::Job job) {
    if (const wire::Job* const active = cluster.dispatcher.find(job.id())) job = *active;
    bytes += job.ByteSizeLong();
    if (request.all() || !wire::has_ended(job)) *page.add_jobs() = std::move(job);
    return bytes < page_bytes;
  };
  if (request.tasks_of() != 0) {
    cluster.store.each_task(request.tasks_of(), request.after(), add);
  } else {
    cluster.store.each_job(!request.all(), request.after(), add);
  }
  return reply;
}

void kill(Cluster& cluster, Client& client, const wire::Kill& request) {
  const uint64_t id = find_job(cluster, request.job()).id();
  refuse_if_ambiguous(cluster, request.job());
  const auto current = [&cluster, id] { return job_reply(find_job(cluster, id)); };
  if (request.signal() != 0 && request.signal() != SIGTERM && request.signal() != SIGKILL) {
    cluster.dispatcher.signal(id, request.signal());
    return client.send(current());
  }
  cluster.dispatcher.cancel(id, "by beoctl kill", request.signal() == SIGKILL, Clock::now());
  const auto ended = [&cluster, id] {
    const wire::Job* const job = cluster.dispatcher.find(id);
    return job == nullptr || wire::has_ended(*job);
  };
  reply_when(cluster, client, ended, Time::max(), current);
}

void watch(Cluster& cluster, Client& client, const wire::Watch& request) {
  const wire::Job job = find_job(cluster, request.job());
  cluster.sessions.leave(client);
  const JobLog& log = cluster.sessions.open(job).log();
  start_watching(
      cluster, client, request, job.id(),
      TailSearch(log, request.tail_lines(), {request.ranks().begin(), request.ranks().end()}));
}

void steer(Cluster& cluster, Client& client, const wire::Request& request) {
  Session* const session = cluster.sessions.find(client.watched_job);
  if (session == nullptr) throw Error("no job is being watched");
  if (request.has_cancel()) {
    session->skip_ahead(client);
    return cluster.dispatcher.cancel(client.watched_job, request.cancel().reason(),
                                     request.cancel().at_once(), Clock::now());
  }
  if (request.has_copy_failure()) {
    cluster.dispatcher.note_copy_failure(client.watched_job, request.copy_failure());
    return;
  }
  if (request.has_input() && session->job().is_exec()) {
    if (!cluster.log_store.has_room(request.ByteSizeLong()) ||
        !session->spread(client, request.input())) {
      cluster.dispatcher.cancel(client.watched_job, "the head's disk has no room for its input",
                                false, Clock::now());
    }
    return;
  }
  wire::ToStep order;
  if (request.has_input()) *order.mutable_input() = request.input();
  if (request.has_resize()) *order.mutable_resize() = request.resize();
  session->send_input(client, std::move(order));
}

}  // namespace beo::controller

// Takes each request to its handler, and answers those that concern the controller as a whole.
#include <unistd.h>

#include <algorithm>

#include "daemon/controller/controller.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/version.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

using namespace std::chrono_literals;
using Request = wire::Request;

// These are true whichever nodes have connected so far.
bool is_about_a_job(const Request& request) {
  return request.has_watch() || request.has_input() || request.has_resize() ||
         request.has_cancel() || request.has_copied() || request.has_copy_failure() ||
         request.has_show() || request.has_spec_of() || request.has_list_jobs() ||
         request.has_delete_job();
}

// As opposed to reading a log, feeding input or writing a file.
bool is_for_the_result(const wire::Watch& watch) {
  return watch.follow() && !watch.copies() && watch.no_output() == (watch.writer() == 0);
}

}  // namespace

void Controller::receive(Client& client, const Request& request) {
  check_permission(client.caller, request, client.watched_job,
                   [this](const std::string& job) { return records_.find(job).owner(); });
  if (request.has_settings()) apply(request.settings());
  // Whoever waits for a queued job wants it to run.
  if (is_dormant_ &&
      (!request.only_reads() || (request.watch().follow() && !request.watch().copies() &&
                                 !wire::has_ended(records_.find(request.watch().job())))))
    wake();
  if (is_warm_ || is_dormant_ || is_about_a_job(request)) {
    route(client, request);
  } else {
    waiters_.add([this] { return is_warm_; }, Time::max(),
                 client.later([this, request](Client& asker) { route(asker, request); }));
  }
  catch_up_soon();
  waiters_.check_soon();
}

void Controller::route(Client& client, const Request& request) {
  if (is_going_down_ && !is_about_a_job(request)) throw Error("the cluster is being stopped");
  wire::Reply reply;
  switch (request.body_case()) {
    case Request::kStatus:
      return client.send(status());
    case Request::kMetrics:
      *reply.mutable_metrics() = metrics();
      return client.send(reply);
    case Request::kUp:
      return node_requests_.up(client, request.up(), [this] { return status(); });
    case Request::kDown:
      return go_down(client, request.down());
    case Request::kListNodes:
      return client.send(node_requests_.list(
          {request.list_nodes().names().begin(), request.list_nodes().names().end()}));
    case Request::kTopology:
      *reply.mutable_topology() =
          store_.whole_topology(nodes_.roster.resolve(request.topology()).name());
      if (!reply.topology().cores().empty()) return client.send(reply);
      throw Error(request.topology() + " has never been up", "beoctl nodes");
    case Request::kInvite:
      *reply.mutable_invitations() = nodes_.membership.invite(request.invite(), Clock::now());
      return client.send(reply);
    case Request::kAdmit:
      return node_requests_.admit(client, request.admit());
    case Request::kDrain:
      return client.send(node_requests_.drain(request.drain()));
    case Request::kRemove:
      return node_requests_.remove(client, request.remove());
    case Request::kCheckShares:
      return node_requests_.check_shares(client, request.check_shares());
    case Request::kProbe:
      return nodes_.probes.ask_for(client, request.probe());
    case Request::kSubscribe:
      return overviews_.subscribe(client, request.subscribe());
    case Request::kSubmit:
    case Request::kPlan:
      return submit_when_informed(client, request);
    case Request::kListJobs:
      *reply.mutable_jobs() = records_.list(request.list_jobs());
      return client.send(reply);
    case Request::kShow:
      return client.send(job_reply(records_.find(request.show())));
    case Request::kSpecOf:
      *reply.mutable_spec() = records_.spec_to_repeat(request.spec_of());
      return client.send(reply);
    case Request::kKill:
      return kill(records_, jobs_, waiters_, client, request.kill());
    case Request::kDeleteJob:
      return client.send(delete_job(records_, sessions_, request.delete_job()));
    case Request::kWatch:
      if (is_for_the_result(request.watch()))
        jobs_.note_awaited(records_.find(request.watch().job()).id());
      return watch(records_, sessions_, loop_, client, request.watch());
    case Request::kInput:
    case Request::kResize:
    case Request::kCancel:
    case Request::kCopied:
    case Request::kCopyFailure:
      return steer(jobs_, sessions_, client, request);
    case Request::kDescribe:
    case Request::kApproach:
    case Request::BODY_NOT_SET:
      throw other_version();
  }
}

// A script that has just mounted the share, or started an agent, must not be told that the share or
// a GPU is missing.
void Controller::submit_when_informed(Client& client, const Request& request) {
  const auto submit = [this, request](Client& asker) {
    const Submissions submissions{jobs_,         store_,    sessions_,
                                  nodes_.roster, settings_, nodes_.membership.cluster()};
    if (request.has_plan())
      return asker.send(job_reply(submissions.plan(request.plan(), Clock::now())));
    wire::Job job =
        submissions.submit(request.submit(), asker.caller, request.password(), Clock::now());
    // After the sync, which may refuse the job.
    loop_.post(asker.later([this, job = std::move(job)](Client& again) {
      wire::Job now = records_.find(job.id());
      *now.mutable_notes() = job.notes();
      again.send(job_reply(std::move(now)));
    }));
  };
  const wire::JobSpec& spec = request.has_plan() ? request.plan() : request.submit();
  const bool needs_gpus = wire::wants_gpus(spec.demand());
  const auto is_informed = [this, needs_gpus] {
    return !nodes_.shares.may_be_mended() &&
           (!needs_gpus || std::ranges::none_of(nodes_.roster.all(), [](const Node* node) {
             return node->linked && node->sample.gpus_unread();
           }));
  };
  if (is_dormant_ || is_informed()) return submit(client);
  waiters_.add(is_informed, Clock::now() + (needs_gpus ? 20s : 1500ms), client.later(submit));
}

wire::Reply Controller::status() const {
  wire::Reply reply;
  wire::Status& status = *reply.mutable_status();
  status.set_version(std::string(version()));
  status.set_pid(getpid());
  status.set_build(name_of(own_folder()));
  status.set_step_protocol(wire::step_protocol_version);
  status.set_node_build(nodes_.membership.node_build());
  status.set_cluster(nodes_.membership.cluster());
  status.set_state_folder(folder_.root);
  status.set_log_path(folder_.log());
  status.set_listen_address(nodes_.links.address());
  status.set_port(nodes_.links.port());
  status.set_uptime_ms(std::chrono::duration_cast<Millis>(Clock::now() - started_).count());
  status.set_running(jobs_.table().running().size());
  status.set_queued(jobs_.table().queued().size());
  status.set_metrics_url(metrics_server_.url());
  status.set_metrics_trouble(metrics_server_.trouble());
  *status.mutable_settings() = settings_;
  status.mutable_nodes()->Swap(list_nodes(nodes_, jobs_.table()).mutable_nodes());
  return reply;
}

wire::Metrics Controller::metrics() const {
  return metrics_of(status().status(), jobs_.table().running(), ended_jobs_);
}

void Controller::go_down(Client& client, const wire::Down& request) {
  const auto running = jobs_.table().running();
  const auto tied = sessions_.tied_to_clients();
  if (!request.force() && !(running.empty() && tied.empty())) {
    throw Error(
        "not stopped: " +
            (running.empty() ? describe_jobs(tied, "queued with a pipe, which a stop would cut off")
                             : describe_jobs(running, "running")),
        "wait, or cancel and stop with: beoctl down --force");
  }
  std::vector<uint64_t> ids;
  std::ranges::transform(running, std::back_inserter(ids), &wire::Job::id);
  std::ranges::transform(tied, std::back_inserter(ids), &wire::Job::id);
  log("going down");
  const Time now = Clock::now();
  is_going_down_ = true;
  jobs_.set_paused(true, now);
  nodes_.restarter.set_enabled(false);
  for (const uint64_t id : ids) jobs_.cancel(id, "the cluster was stopped", false, now);
  // An agent that is being started just now would be left running.
  const auto quiet = [this, soon = now + 1s] {
    return jobs_.table().running().empty() && !sessions_.is_finishing_files() &&
           (!nodes_.restarter.is_busy() || Clock::now() >= soon);
  };
  waiters_.add(quiet, now + 15s,
               [this, asker = client.weak_from_this()] { stop_agents_and_exit(asker); });
}

void Controller::stop_agents_and_exit(const std::weak_ptr<Client>& asker) {
  const wire::Reply last_state = status();
  touch(folder_.stopped());
  for (const Node* node : nodes_.roster.all()) nodes_.dismiss(node->name(), false);
  const auto tell_and_exit = [this, asker, last_state] {
    if (const auto client = asker.lock()) client->send(last_state);
    waiters_.add([asker] { return asker.expired(); }, Clock::now() + 2s, [this] { loop_.stop(); });
  };
  waiters_.add([this] { return nodes_.links.empty(); }, Clock::now() + 4s, tell_and_exit);
}

}  // namespace beo::controller

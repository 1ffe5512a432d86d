#include "daemon/controller/api/api_server.h"

#include <algorithm>

#include "daemon/controller/api/requests.h"
#include "lib/base/log.h"
#include "lib/base/unix_socket.h"
#include "lib/base/version.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"

namespace beo::controller {
namespace {

using Request = wire::Request;

// These are true whichever nodes have connected so far.
bool is_about_a_job(const Request& request) {
  return request.has_watch() || request.has_input() || request.has_resize() ||
         request.has_cancel() || request.has_copy_failure() || request.has_show() ||
         request.has_spec_of() || request.has_list_jobs();
}

Error other_version() {
  return Error(
      fmt::format("the running controller, version {}, does not understand this beoctl", version()),
      "beoctl node upgrade; or end the process `beod controller`, which no job minds");
}

// A script that has just mounted the share, or started an agent, must not be told that the share or
// a GPU is missing.
void when_informed(Cluster& cluster, Client& client, const wire::JobSpec& spec,
                   const std::function<wire::Reply()>& make_reply) {
  const bool needs_gpus = spec.demand().gpus_per_rank() != 0;
  const auto is_informed = [&cluster, needs_gpus] {
    return !cluster.shares.may_be_mended() &&
           (!needs_gpus || std::ranges::none_of(cluster.roster.all(), [](const Node* node) {
             return node->linked && node->sample.gpus_unread();
           }));
  };
  if (is_informed()) return client.send(make_reply());
  reply_when(cluster, client, is_informed, Clock::now() + Millis(needs_gpus ? 20'000 : 1500),
             make_reply);
}

}  // namespace

void answer(const Client& client, const std::function<void()>& handler) {
  try {
    handler();
  } catch (const Error& error) {
    wire::Reply reply;
    *reply.mutable_problem() = wire::to_problem(error);
    client.send(reply);
  }
}

void reply_when(Cluster& cluster, Client& client, std::function<bool()> ready, Time deadline,
                std::function<wire::Reply()> make_reply) {
  cluster.waiters.add(std::move(ready), deadline,
                      [weak = client.weak_from_this(), make_reply = std::move(make_reply)] {
                        if (const auto asker = weak.lock())
                          answer(*asker, [&] { asker->send(make_reply()); });
                      });
}

ApiServer::ApiServer(Cluster& cluster)
    : cluster_(cluster),
      acceptor_(cluster.loop, listen_unix(cluster.folder.socket()),
                [this](Fd socket) { accept(std::move(socket)); }) {}

void ApiServer::accept(Fd socket) {
  if (!peer_is_owner(socket.get())) return log("refused a client of another user");
  Client& client = **clients_.insert(std::make_shared<Client>()).first;
  client.channel = net::unix_channel(cluster_.loop, std::move(socket));
  const auto closed = [this, &client](const std::string&) {
    cluster_.sessions.leave(client);
    cluster_.probes.leave(client);
    cluster_.overviews.leave(client);
    clients_.erase(client.shared_from_this());
    cluster_.poke();
  };
  const auto drained = [this, &client] {
    if (Session* const session = cluster_.sessions.find(client.watched_job)) session->feed(client);
  };
  client.channel->start(
      {[this, &client](std::string_view frame) { receive(client, frame); }, closed, drained});
}

void ApiServer::receive(Client& client, std::string_view frame) {
  answer(client, [&] {
    auto request = wire::parse<Request>(frame);
    if (!request || request->protocol() != wire::protocol_version) throw other_version();
    if (request->has_settings()) cluster_.apply(request->settings());
    if (cluster_.is_warm() || is_about_a_job(*request)) return serve(client, *request);
    cluster_.waiters.add([this] { return cluster_.is_warm(); }, Time::max(),
                         [this, weak = client.weak_from_this(), later = std::move(*request)] {
                           if (const auto asker = weak.lock())
                             answer(*asker, [&] { serve(*asker, later); });
                         });
  });
  cluster_.poke();
}

void ApiServer::serve(Client& client, const Request& request) {
  if (cluster_.is_going_down && !is_about_a_job(request))
    throw Error("the cluster is being stopped");
  wire::Reply reply;
  switch (request.body_case()) {
    case Request::kStatus:
      return client.send(status(cluster_));
    case Request::kMetrics:
      return client.send(metrics(cluster_));
    case Request::kUp:
      return up(cluster_, client, request.up());
    case Request::kDown:
      return down(cluster_, client, request.down());
    case Request::kListNodes:
      return client.send(list_nodes(
          cluster_, {request.list_nodes().names().begin(), request.list_nodes().names().end()}));
    case Request::kTopology:
      return client.send(topology(cluster_, request.topology()));
    case Request::kInvite:
      *reply.mutable_invitations() = cluster_.membership.invite(request.invite(), Clock::now());
      return client.send(reply);
    case Request::kAdmit:
      return admit(cluster_, client, request.admit());
    case Request::kDrain:
      return client.send(drain(cluster_, request.drain()));
    case Request::kRemove:
      return remove_nodes(cluster_, client, request.remove());
    case Request::kSubmit:
      return when_informed(cluster_, client, request.submit(), [this, request] {
        return submit(cluster_, request.submit(), request.password());
      });
    case Request::kPlan:
      return when_informed(cluster_, client, request.plan(),
                           [this, request] { return plan(cluster_, request.plan()); });
    case Request::kListJobs:
      return client.send(list_jobs(cluster_, request.list_jobs()));
    case Request::kShow:
      return client.send(job_reply(find_job(cluster_, request.show())));
    case Request::kSpecOf:
      *reply.mutable_spec() = spec_to_repeat(cluster_, request.spec_of());
      return client.send(reply);
    case Request::kKill:
      return kill(cluster_, client, request.kill());
    case Request::kCheckShares:
      return check_shares(cluster_, client, request.check_shares());
    case Request::kSubscribe:
      return cluster_.overviews.subscribe(client, request.subscribe());
    case Request::kProbe:
      return cluster_.probes.ask_for(client, request.probe());
    case Request::kWatch:
      return watch(cluster_, client, request.watch());
    case Request::kInput:
    case Request::kResize:
    case Request::kCancel:
    case Request::kCopyFailure:
      return steer(cluster_, client, request);
    case Request::kDescribe:
    case Request::kApproach:
    case Request::BODY_NOT_SET:
      throw other_version();
  }
}

}  // namespace beo::controller

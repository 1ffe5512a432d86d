#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/controller/api/requests.h"
#include "lib/base/fd.h"
#include "lib/base/files.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/version.h"

namespace beo::controller {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

wire::NodeInfo describe(const Node& node, const Holding& use, const wire::Settings& settings) {
  wire::NodeInfo info;
  wire::NodeRecord& record = *info.mutable_record() = node.record;
  record.clear_key();
  info.set_linked(node.linked);
  info.set_silent_ms(std::chrono::duration_cast<Millis>(Clock::now() - node.heard).count());
  info.set_slots(node.slots());
  info.set_slots_used(use.slots.size());
  if (node.linked) *info.mutable_sample() = node.sample;
  info.mutable_jobs()->Assign(use.jobs.begin(), use.jobs.end());
  info.set_note(node.linked ? use.note : node.note);
  for (const std::string& path : settings.share_paths()) {
    wire::ShareVerdict& verdict = *info.add_shares();
    if (node.shares.contains(path)) verdict = node.shares.at(path);
    verdict.set_path(path);
  }
  return info;
}

template <typename Aliases>
Names exact_names(const Roster& roster, const Aliases& aliases) {
  Names names;
  std::set<std::string> seen;
  for (const auto& alias : aliases) {
    const std::string& name = roster.resolve(alias).name();
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

std::string describe_jobs(const std::vector<const wire::Job*>& jobs, std::string_view state) {
  Names parts;
  for (const wire::Job* job : jobs)
    parts.push_back(fmt::format("{} ({})", job->id(), printable(job->name())));
  return fmt::format("{} {} {} {}", jobs.size() == 1 ? "job" : "jobs", join(parts, ", "),
                     jobs.size() == 1 ? "is" : "are", state);
}

bool has_had_its_try(const Cluster& cluster, const std::string& name) {
  const Node* const node = cluster.roster.find(name);
  return node == nullptr || node->linked || cluster.reviver.has_failed(name);
}

void stop_agents_and_exit(Cluster& cluster, const std::weak_ptr<Client>& asker) {
  const wire::Reply last_state = status(cluster);
  const Fd marker(open(cluster.folder.stopped().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  for (const Node* node : cluster.roster.all()) cluster.dismiss(node->name(), false);
  cluster.waiters.add([&cluster] { return cluster.links.empty(); }, Clock::now() + 4s,
                      [&cluster, asker, last_state] {
                        if (const auto client = asker.lock()) client->send(last_state);
                        cluster.waiters.add([asker] { return asker.expired(); }, Clock::now() + 2s,
                                            [&cluster] { cluster.loop.stop(); });
                      });
}

}  // namespace

wire::Reply list_nodes(const Cluster& cluster, const Names& names) {
  auto use = cluster.dispatcher.use();
  const Names exact = exact_names(cluster.roster, names);
  const std::set<std::string> wanted(exact.begin(), exact.end());
  wire::Reply reply;
  wire::NodeList& list = *reply.mutable_nodes();
  const auto& nodes = cluster.roster.all();
  const std::string build = cluster.membership.node_build();
  const auto remote = std::ranges::find_if(
      nodes, [](const Node* node) { return node->is_remote() && !node->head_address.empty(); });
  for (const Node* node : nodes) {
    if (!names.empty() && !wanted.contains(node->name())) continue;
    wire::NodeInfo& info = *list.add_nodes() = describe(*node, use[node->name()], cluster.settings);
    const wire::NodeRecord& record = node->record;
    info.set_is_outdated(
        !record.version().empty() &&
        (record.own_agent() ? record.version() != version() : record.build() != build));
    // The head's own agents connect over loopback, which tells the user nothing.
    if (!node->is_remote() && remote != nodes.end())
      info.mutable_record()->set_address((*remote)->head_address);
  }
  return reply;
}

wire::Reply status(const Cluster& cluster) {
  wire::Reply reply;
  wire::Status& status = *reply.mutable_status();
  status.set_version(std::string(version()));
  status.set_pid(getpid());
  status.set_build(name_of(own_folder()));
  status.set_step_protocol(wire::step_protocol_version);
  status.set_node_build(cluster.membership.node_build());
  status.set_cluster(cluster.membership.cluster());
  status.set_state_folder(cluster.folder.root);
  status.set_log_path(cluster.folder.log());
  status.set_listen_address(cluster.links.address());
  status.set_port(cluster.links.port());
  status.set_uptime_ms(std::chrono::duration_cast<Millis>(Clock::now() - cluster.started).count());
  status.set_running(cluster.dispatcher.running().size());
  status.set_queued(cluster.dispatcher.queued());
  status.set_metrics_url(cluster.metrics_server.url());
  status.set_metrics_trouble(cluster.metrics_server.trouble());
  *status.mutable_settings() = cluster.settings;
  status.mutable_nodes()->Swap(list_nodes(cluster, {}).mutable_nodes()->mutable_nodes());
  return reply;
}

wire::Reply metrics(const Cluster& cluster) {
  wire::Reply reply;
  *reply.mutable_metrics() =
      metrics_of(status(cluster).status(), cluster.dispatcher.running(), cluster.ended_jobs);
  return reply;
}

wire::Reply topology(const Cluster& cluster, const std::string& node) {
  wire::Reply reply;
  *reply.mutable_topology() = cluster.store.whole_topology(cluster.roster.resolve(node).name());
  if (reply.topology().cores().empty()) throw Error(node + " has never been up", "beoctl nodes");
  return reply;
}

wire::Reply drain(Cluster& cluster, const wire::Drain& request) {
  const Names names = exact_names(cluster.roster, request.names());
  for (const std::string& name : names) {
    Node& node = *cluster.roster.find(name);
    wire::NodeRecord record = node.record;
    record.set_drained(request.drained());
    cluster.membership.save(node, record);
  }
  cluster.dispatcher.schedule(Clock::now());
  return list_nodes(cluster, names);
}

void up(Cluster& cluster, Client& client, const wire::Up& request) {
  const Time now = Clock::now();
  cluster.membership.add_practice_nodes(request.practice_nodes(), request.slots(), now);
  Names awaited;
  for (const Node* node : cluster.roster.all()) {
    // The client tries remote ones itself, with the user's keys.
    if (node->linked ||
        (node->is_remote() && std::ranges::count(request.revive(), node->name()) == 0))
      continue;
    cluster.reviver.hurry(awaited.emplace_back(node->name()), now);
  }
  cluster.reviver.tick(now);
  const auto settled = [&cluster, awaited] {
    return std::ranges::all_of(awaited, std::bind_front(has_had_its_try, std::cref(cluster)));
  };
  reply_when(cluster, client, settled, now + 30s, [&cluster] { return status(cluster); });
}

void down(Cluster& cluster, Client& client, const wire::Down& request) {
  auto running = cluster.dispatcher.running();
  const auto helped = cluster.dispatcher.queued_with_helpers();
  if (!request.force() && !(running.empty() && helped.empty())) {
    throw Error(
        "not stopped: " +
            (running.empty()
                 ? describe_jobs(helped,
                                 "queued with a redirected stdin or -o, which a stop would cut off")
                 : describe_jobs(running, "running")),
        "wait, or cancel and stop with: beoctl down --force");
  }
  running.insert(running.end(), helped.begin(), helped.end());
  log("going down");
  const Time now = Clock::now();
  cluster.is_going_down = true;
  cluster.dispatcher.set_paused(true, now);
  cluster.reviver.set_enabled(false);
  std::vector<uint64_t> ids;
  std::ranges::transform(running, std::back_inserter(ids), &wire::Job::id);
  for (const uint64_t id : ids)
    cluster.dispatcher.cancel(id, "the cluster was stopped", false, now);
  // An agent that is being started just now would be left running.
  const auto quiet = [&cluster, soon = now + 1s] {
    return cluster.dispatcher.running().empty() &&
           (!cluster.reviver.is_busy() || Clock::now() >= soon);
  };
  cluster.waiters.add(quiet, now + 15s, [&cluster, asker = client.weak_from_this()] {
    stop_agents_and_exit(cluster, asker);
  });
}

void admit(Cluster& cluster, Client& client, const wire::Admit& request) {
  cluster.membership.admit(request, Clock::now());
  cluster.dispatcher.schedule(Clock::now());
  Names names;
  for (const auto& record : request.admitted()) names.push_back(record.name());
  const auto all_up = [&cluster, names, soon = Clock::now() + 2s] {
    return std::ranges::all_of(names, [&](const std::string& name) {
      const Node* const node = cluster.roster.find(name);
      return node == nullptr ||
             (node->linked && (!cluster.shares.is_unsettled(name) || Clock::now() >= soon));
    });
  };
  reply_when(cluster, client, all_up, Clock::now() + 15s,
             [&cluster] { return list_nodes(cluster, {}); });
}

void remove_nodes(Cluster& cluster, Client& client, const wire::Remove& request) {
  const Names names = exact_names(cluster.roster, request.names());
  auto use = cluster.dispatcher.use();
  for (const std::string& name : names) {
    if (name == cluster.roster.head().name()) {
      throw Error(name + " is the head, and cannot be removed",
                  "to keep ranks off it: beoctl node drain " + name);
    }
    if (use[name].jobs.empty() || request.force()) continue;
    std::vector<const wire::Job*> jobs;
    for (const uint64_t id : use[name].jobs) jobs.push_back(cluster.dispatcher.find(id));
    throw Error(fmt::format("nothing removed: {} on {}", describe_jobs(jobs, "running"), name),
                "drain it and wait, or end its jobs with --force");
  }
  const wire::Reply last_state = list_nodes(cluster, names);
  for (const std::string& name : names) cluster.membership.remove(name);
  for (const std::string& name : names) {
    cluster.dispatcher.node_removed(name, Clock::now());
    cluster.hang_up(name);
    cluster.dismiss(name, true);
    log("{} was removed", name);
  }
  const auto gone = [&cluster, names] {
    return std::ranges::none_of(names,
                                [&](const std::string& name) { return cluster.links.has(name); });
  };
  cluster.waiters.add(gone, Clock::now() + 5s,
                      [&cluster, last_state, asker = client.weak_from_this()] {
                        wire::Reply reply = last_state;
                        for (wire::NodeInfo& node : *reply.mutable_nodes()->mutable_nodes()) {
                          const std::string& name = node.record().name();
                          if (cluster.roster.find(name) != nullptr || !cluster.links.has(name))
                            continue;
                          cluster.links.close(name);
                          node.set_linked(false);  // its agent never heard
                        }
                        if (const auto client = asker.lock()) client->send(reply);
                      });
}

}  // namespace beo::controller

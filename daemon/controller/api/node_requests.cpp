#include "daemon/controller/api/node_requests.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "lib/diagnosis/findings/clocks.h"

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

}  // namespace

std::string describe_jobs(const std::vector<const wire::Job*>& jobs, std::string_view state) {
  Names parts;
  for (const wire::Job* job : jobs)
    parts.push_back(fmt::format("{} ({})", job->id(), printable(job->name())));
  return fmt::format("{} {} {} {}", jobs.size() == 1 ? "job" : "jobs", join(parts, ", "),
                     jobs.size() == 1 ? "is" : "are", state);
}

wire::NodeList list_nodes(const Nodes& nodes, const JobTable& jobs, const Names& names) {
  auto use = jobs.holdings();
  const Names exact = exact_names(nodes.roster, names);
  const std::set<std::string> wanted(exact.begin(), exact.end());
  wire::NodeList list;
  const auto& all = nodes.roster.all();
  const std::string build = nodes.membership.node_build();
  const auto remote = std::ranges::find_if(
      all, [](const Node* node) { return node->is_remote() && !node->head_address.empty(); });
  for (const Node* node : all) {
    if (!names.empty() && !wanted.contains(node->name())) continue;
    wire::NodeInfo& info = *list.add_nodes() = describe(*node, use[node->name()], nodes.settings);
    const wire::NodeRecord& record = node->record;
    info.set_is_outdated(
        !record.version().empty() &&
        (record.own_agent() ? record.version() != version() : record.build() != build));
    // The head's own agents connect over loopback, which tells the user nothing.
    if (!node->is_remote() && remote != all.end())
      info.mutable_record()->set_address((*remote)->head_address);
  }
  return list;
}

wire::Reply NodeRequests::list(const Names& names) const {
  wire::Reply reply;
  *reply.mutable_nodes() = list_nodes(nodes, jobs.table(), names);
  return reply;
}

wire::Reply NodeRequests::drain(const wire::Drain& request) const {
  const Names names = exact_names(nodes.roster, request.names());
  for (const std::string& name : names) {
    Node& node = *nodes.roster.find(name);
    wire::NodeRecord record = node.record;
    record.set_drained(request.drained());
    nodes.membership.save(node, record);
  }
  jobs.catch_up(Clock::now());
  return list(names);
}

void NodeRequests::up(Client& client, const wire::Up& request,
                      std::function<wire::Reply()> make_reply) const {
  const Time now = Clock::now();
  nodes.membership.add_practice_nodes(request.practice_nodes(), request.slots(), now);
  Names awaited;
  for (const Node* node : nodes.roster.all()) {
    // The client tries remote ones itself, with the user's keys.
    if (node->linked ||
        (node->is_remote() && std::ranges::count(request.revive(), node->name()) == 0))
      continue;
    nodes.restarter.hurry(awaited.emplace_back(node->name()), now);
  }
  nodes.restarter.tick(now);
  const auto settled = [this, awaited] {
    return std::ranges::all_of(awaited, [this](const std::string& name) {
      const Node* const node = nodes.roster.find(name);
      return node == nullptr || node->linked || nodes.restarter.has_failed(name);
    });
  };
  waiters.reply_when(client, settled, now + 30s, std::move(make_reply));
}

void NodeRequests::admit(Client& client, const wire::Admit& request) const {
  nodes.membership.admit(request, Clock::now());
  jobs.catch_up(Clock::now());
  Names names;
  for (const auto& record : request.admitted()) names.push_back(record.name());
  const auto all_up = [this, names, soon = Clock::now() + 2s] {
    return std::ranges::all_of(names, [&](const std::string& name) {
      const Node* const node = nodes.roster.find(name);
      return node == nullptr ||
             (node->linked && (!nodes.shares.is_unsettled(name) || Clock::now() >= soon));
    });
  };
  waiters.reply_when(client, all_up, Clock::now() + 15s, [this] { return list({}); });
}

void NodeRequests::remove(Client& client, const wire::Remove& request) const {
  const Names names = exact_names(nodes.roster, request.names());
  auto use = jobs.table().holdings();
  for (const std::string& name : names) {
    if (name == nodes.roster.head().name()) {
      throw Error(name + " is the head, and cannot be removed",
                  "to keep ranks off it: beoctl node drain " + name);
    }
    if (use[name].jobs.empty() || request.force()) continue;
    std::vector<const wire::Job*> there;
    for (const uint64_t id : use[name].jobs) there.push_back(&jobs.table().find(id)->record);
    throw Error(fmt::format("nothing removed: {} on {}", describe_jobs(there, "running"), name),
                "drain it and wait, or end its jobs with --force");
  }
  const wire::Reply last_state = list(names);
  for (const std::string& name : names) nodes.membership.remove(name);
  for (const std::string& name : names) {
    jobs.node_removed(name, Clock::now());
    nodes.hang_up(name);
    nodes.dismiss(name, true);
    log("{} was removed", name);
  }
  const auto gone = [this, names] {
    return std::ranges::none_of(names,
                                [&](const std::string& name) { return nodes.links.has(name); });
  };
  waiters.add(gone, Clock::now() + 5s, [this, last_state, asker = client.weak_from_this()] {
    wire::Reply reply = last_state;
    for (wire::NodeInfo& node : *reply.mutable_nodes()->mutable_nodes()) {
      const std::string& name = node.record().name();
      if (nodes.roster.find(name) != nullptr || !nodes.links.has(name)) continue;
      nodes.links.close(name);
      node.set_linked(false);  // its agent never heard
    }
    if (const auto client = asker.lock()) client->send(reply);
  });
}

void NodeRequests::check_shares(Client& client, const wire::Names& request) const {
  std::vector<std::string> linked;
  for (const std::string& name : request.names()) {
    const Node& node = nodes.roster.resolve(name);
    if (node.linked) linked.push_back(node.name());
  }
  if (!nodes.roster.head().linked)
    throw Error("the head's agent is down, so nothing can be checked", "beoctl up");

  const auto report = nodes.shares.check(linked, Clock::now());
  waiters.reply_when(
      client, [report] { return report->rounds_left == 0; }, Time::max(),
      [report] {
        judge_clocks(report->clocks_ahead, report->findings);
        wire::Reply reply;
        *reply.mutable_findings() = report->findings.folded();
        return reply;
      });
}

}  // namespace beo::controller

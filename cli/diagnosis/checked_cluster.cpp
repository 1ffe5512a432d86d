#include "cli/diagnosis/checked_cluster.h"

#include <algorithm>
#include <set>

#include "cli/flags/host_flags.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

using Settings = client::Head::Settings;

// By the names that they have in the cluster.
std::set<std::string> named(client::Connection& controller, const std::vector<std::string>& hosts) {
  if (hosts.empty()) return {};
  wire::Request request;
  request.mutable_list_nodes()->mutable_names()->Assign(hosts.begin(), hosts.end());
  const wire::NodeList list = controller.call(request).nodes();
  std::set<std::string> names;
  for (const auto& node : list.nodes()) names.insert(node.record().name());
  return names;
}

}  // namespace

std::vector<Flag> check_flags() {
  return {{{"-w"}, "HOSTS", "check only these nodes, against the head"},
          {{"-x"}, "HOSTS", "leave out these nodes"},
          json_flag()};
}

CheckedCluster::CheckedCluster(const Arguments& arguments, Findings& findings) {
  home_hangs = client::Head::config_hangs();
  client::Connection controller =
      head_.connect(home_hangs ? Settings::ignored : Settings::if_in_a_file);
  wire::Request request;
  request.set_status(true);
  wire::Status status = controller.call(request).status();
  // With no file, the default depends on whether /mirror exists by now.
  if (!home_hangs && status.settings().config_path().empty())
    status = head_.connect(Settings::always).call(request).status();
  settings = status.settings();
  version = status.version();

  const auto hosts = [&](const char* flag) {
    if (!arguments.has(flag)) return std::set<std::string>();
    return named(controller, hosts_in(arguments.all(flag), head_));
  };
  const std::set<std::string> wanted = hosts("-w");
  const std::set<std::string> unwanted = hosts("-x");
  for (const wire::NodeInfo& node : status.nodes()) {
    const wire::NodeRecord& record = node.record();
    const bool is_head = record.kind() == wire::HEAD;
    if (is_head && !node.linked())
      throw Error("the head's agent is down, so nothing can be checked", "beoctl up");
    if (!is_head &&
        (unwanted.contains(record.name()) || (!wanted.empty() && !wanted.contains(record.name()))))
      continue;
    if (node.linked()) {
      nodes.push_back(node);
      continue;
    }
    findings.add("node.down", !record.drained(), {record.name()},
                 Error("no word from {host}, so nothing could be checked there" +
                           (node.note().empty() ? "" : "\n" + node.note()),
                       "check its power and its cable, then: beoctl up"));
  }
}

std::vector<std::string> CheckedCluster::names() const {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const wire::NodeInfo& node : nodes) names.push_back(node.record().name());
  return names;
}

void CheckedCluster::start_share_check() {
  wire::Request request;
  for (std::string& name : names()) request.mutable_check_shares()->add_names(std::move(name));
  share_check_ = connect();
  share_check_->send(std::move(request));
}

void CheckedCluster::finish_share_check(Findings& findings) {
  findings.add(share_check_->await(Time::max())->findings());
  if (!settings.share_paths().empty() || std::ranges::none_of(nodes, wire::is_remote)) return;
  findings.warn("share.none", {nodes[0].record().name()},
                Error("no share is known, so none was checked: share.paths names no folder",
                      "name the folder that the machines share in ~/.config/beo/beo.toml: "
                      "[share] paths = [\"/home\"]"));
}

}  // namespace beo::cli

#include "cli/flags/host_flags.h"
#include "cli/nodes/add_nodes.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/version.h"
#include "lib/state/kit.h"

namespace beo::cli {
namespace {

// A new controller replaces the head's own agents as it starts.
bool renew_controller(client::Head& head, bool may_go_back) {
  wire::Request request;
  request.set_status(true);
  const wire::Status status = head.connect().call(request).status();
  if (!may_go_back) refuse_downgrade(status);
  if (status.build() == read_kit(client::Head::head_kit()).hash &&
      status.node_build() == read_kit(client::Head::node_kit()).hash)
    return false;
  refuse_to_strand_jobs(status);
  head.replace_controller();
  return true;
}

int upgrade(const Arguments& arguments) {
  client::Head head;
  AddOptions options = add_options(arguments);
  options.prefers_agents = true;
  wire::Request request;
  wire::Names& names = *request.mutable_list_nodes();
  for (auto& host : hosts_in(arguments.operands, head)) names.add_names(std::move(host));
  std::ignore = head.connect().call(request);  // a wrong name is to change nothing

  const bool is_renewed = renew_controller(head, arguments.has("--force"));
  const wire::NodeList nodes = head.connect().call(request).nodes();
  std::vector<AddResult> results;
  std::vector<wire::NodeRecord> wanted;
  for (const wire::NodeInfo& node : nodes.nodes()) {
    const wire::NodeRecord& record = node.record();
    const bool is_remote = record.kind() == wire::REMOTE;
    if (node.linked() && !node.is_outdated() && !(is_remote && !options.kits.empty())) {
      results.push_back({.name = record.name(), .started = is_renewed && !is_remote});
    } else {
      wanted.emplace_back().set_name(record.name());
    }
  }
  std::ranges::move(add_nodes(head, std::move(wanted), options), std::back_inserter(results));

  std::array<std::vector<std::string>, 2> by_change;
  for (const AddResult& result : results) {
    if (!result.error) by_change[result.started ? 1 : 0].push_back(result.name);
  }
  if (arguments.has("--json")) {
    print(to_json(results));
  } else {
    if (is_renewed) print("controller: upgraded to " + std::string(version()) + "\n");
    if (!by_change[1].empty()) print(fold_hosts(by_change[1]) + ": upgraded\n");
    if (!by_change[0].empty()) print(fold_hosts(by_change[0]) + ": up to date\n");
  }
  return tell_troubles(results, "not upgraded") ? 0 : exit_code::failure;
}

}  // namespace

Command node_upgrade_command() {
  return {"node upgrade",
          "[HOSTS...]",
          "Replace the controller and the agents with this beoctl's. It ends no job.",
          "beoctl node upgrade",
          {agent_flag(),
           accept_new_flag(),
           {{"--force"}, "", "even if this beoctl is the older one"},
           json_flag()},
          upgrade};
}

}  // namespace beo::cli

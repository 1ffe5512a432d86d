#include "cli/command.h"
#include "cli/flags/host_flags.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {
namespace {

int set_drained(const Arguments& arguments, bool drained) {
  client::Head head;
  wire::Request request;
  for (auto& host : hosts_in(arguments.operands, head))
    request.mutable_drain()->add_names(std::move(host));
  request.mutable_drain()->set_drained(drained);
  const wire::NodeList nodes = head.connect().call(request).nodes();
  std::map<std::string, std::vector<std::string>> by_state;
  for (const auto& node : nodes.nodes()) {
    std::string state = drained ? "drained" : node.linked() ? "up" : "resumed, but down";
    if (drained && !node.jobs().empty()) state += "; running jobs go on";
    by_state[state].push_back(node.record().name());
  }
  std::string text;
  for (const auto& [state, names] : by_state) text += fold_hosts(names) + ": " + state + "\n";
  print(arguments.has("--json") ? to_json(nodes) : text);
  return 0;
}

}  // namespace

Command node_drain_command() {
  return {"node drain",
          "HOSTS...",
          "Keep new jobs off nodes. Running ones go on.",
          "beoctl node drain \"$(hostname)\"",
          {json_flag()},
          [](const Arguments& arguments) { return set_drained(arguments, true); }};
}

Command node_resume_command() {
  return {"node resume",
          "HOSTS...",
          "Let drained nodes take jobs again.",
          "beoctl node resume node2",
          {json_flag()},
          [](const Arguments& arguments) { return set_drained(arguments, false); }};
}

}  // namespace beo::cli

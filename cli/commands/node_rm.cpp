#include <algorithm>

#include "cli/command.h"
#include "cli/flags/host_flags.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/hosts/by_cause.h"
#include "lib/install/boot_units.h"
#include "lib/install/revival_key.h"
#include "lib/state/places.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

// What `node add` put in the home directory is shared by all nodes, so it goes with the last.
void tidy_home(client::Connection& controller) {
  wire::Request request;
  request.set_status(true);
  const wire::Status status = controller.call(request).status();
  if (std::ranges::any_of(status.nodes(), wire::is_remote)) return;
  if (!variable("BEO_STATE_DIR")) remove_head_pointer();
  try {
    remove_unit(agent_unit_name(status.cluster()));
    forget_revival_key(status.cluster());
  } catch (const Error& error) {
    complain(error);
  }
}

// An agent and its steps end when their folder is gone.
Error left_behind(const wire::NodeRecord& node) {
  return Error(
      "{host} could not be reached: its key is revoked, but its files and processes remain",
      node.log_path().empty()
          ? ""
          : "when it is back: ssh {host} " +
                shell_quote("rm -r " + shell_quote(parent_of(node.log_path()))));
}

int remove(const Arguments& arguments) {
  client::Head head;
  wire::Request request;
  for (auto& host : hosts_in(arguments.operands, head))
    request.mutable_remove()->add_names(std::move(host));
  request.mutable_remove()->set_force(arguments.has("--force"));
  client::Connection controller = head.connect();
  const wire::NodeList removed = controller.call(request).nodes();
  if (std::ranges::any_of(removed.nodes(), wire::is_remote)) tidy_home(controller);

  std::vector<std::string> names;
  std::vector<HostError> missed;
  for (const auto& node : removed.nodes()) {
    names.push_back(node.record().name());
    if (!node.linked()) missed.push_back({node.record().name(), left_behind(node.record())});
  }
  print(arguments.has("--json") ? removed_json(removed) : fold_hosts(names) + ": removed\n");
  for (const Error& error : fold_by_cause(missed)) complain(error);
  return 0;
}

}  // namespace

Command node_rm_command() {
  return {"node rm",
          "HOSTS...",
          "Remove nodes: stop their agents, delete their files, revoke their keys.",
          "beoctl node rm node3",
          {{{"--force"}, "", "even if that ends jobs"}, json_flag()},
          remove};
}

}  // namespace beo::cli

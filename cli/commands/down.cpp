#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/client/head.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/places.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

constexpr Millis time_to_exit{5000};

// They are leaving already. This returns when they have.
void await_daemons(const std::string& root, const std::string& cluster) {
  stop_holder(ControllerFolder{root}.path(), time_to_exit);
  for (const std::string& name : list_folder(root + "/agents")) {
    if (name.starts_with(cluster)) stop_holder(root + "/agents/" + name, time_to_exit);
  }
}

int down(const Arguments& arguments) {
  client::Head head;
  // A controller that was killed is started for this, since only it can reach the agents.
  auto controller =
      head.root() ? head.connect_unless_stopped(client::Head::Settings::ignored) : std::nullopt;
  if (!controller) {
    if (head.was_stopped()) stop_holder(ControllerFolder{*head.root()}.path(), time_to_exit);
    print(arguments.has("--json") ? stopped_json({}) : "the cluster is not running\n");
    return 0;
  }
  wire::Request request;
  request.mutable_down()->set_force(arguments.has("--force"));
  const wire::Status last = controller->call(request).status();
  await_daemons(*head.root(), last.cluster());

  std::vector<std::string> missed;
  for (const auto& node : last.nodes()) {
    if (!node.linked() && wire::is_remote(node)) missed.push_back(node.record().name());
  }
  print(arguments.has("--json") ? stopped_json(missed) : "the cluster is stopped\n");
  if (!missed.empty())
    say(fold_hosts(missed) + " could not be reached; an agent there may still be running");
  if (last.queued() != 0)
    say(count_of(last.queued(), "queued job") + " will start when the cluster does");
  return 0;
}

}  // namespace

Command down_command() {
  return {"down",
          "",
          "Stop the controller and every agent. Nodes, queue and history are kept.",
          "beoctl down",
          {{{"--force", "-f"}, "", "cancel running jobs instead of refusing"}, json_flag()},
          down};
}

}  // namespace beo::cli

#include "cli/command.h"
#include "cli/nodes/add_nodes.h"
#include "cli/nodes/boot.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/schedule/place.h"
#include "lib/system/linger.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

constexpr uint32_t most_practice_nodes = 256;

// The user's own keys and ~/.ssh/config may get in where the controller's key did not.
void start_missing_agents(client::Head& head, const wire::Status& status) {
  std::vector<wire::NodeRecord> missing;
  for (const auto& node : status.nodes()) {
    if (node.linked()) continue;
    if (wire::is_remote(node)) {
      missing.emplace_back().set_name(node.record().name());
    } else {
      say(node.record().name() + " is down: " + node.note());
    }
  }
  if (!missing.empty()) tell_troubles(add_nodes(head, missing, {.asks = false}), "is down");
}

int up(const Arguments& arguments) {
  if (arguments.has("--slots") && !arguments.has("--local")) {
    throw usage_error("--slots is for the nodes of --local",
                      "for others: beoctl node add HOSTS --slots N");
  }
  if (arguments.has("--boot") && arguments.has("--no-boot"))
    throw usage_error("--boot and --no-boot contradict each other");
  wire::Request request;
  request.mutable_up()->set_practice_nodes(
      arguments.number("--local", 0, most_practice_nodes).value_or(0));
  request.mutable_up()->set_slots(arguments.number("--slots", 1, max_slots).value_or(0));
  if (const auto note = ensure_lingering()) say(*note);
  client::Head head;
  client::Connection controller = head.connect(client::Head::Settings::always);
  start_missing_agents(head, controller.call(request).status());

  request.set_status(true);
  const wire::Status status = controller.call(request).status();
  if (head.config().port != 0 && static_cast<uint32_t>(head.config().port) != status.port()) {
    say("the new network.port takes effect after: beoctl down && beoctl up");
  }
  if (!status.metrics_trouble().empty())
    say("warning: metrics are not served: " + status.metrics_trouble());
  print(arguments.has("--json") ? to_json(status) : summary_of(status) + "\n");
  if (arguments.has("--boot")) start_at_boot(head, status);
  if (arguments.has("--no-boot")) stop_starting_at_boot(head, status);
  return 0;
}

}  // namespace

Command up_command() {
  return {"up",
          "",
          "Start the controller and every node's agent, and apply the configuration.",
          "beoctl up --local 3",
          {{{"--local"}, "N", "add practice nodes local1 to localN on this machine"},
           {{"--slots"}, "N", "slots for each of those (default: this machine's cores)"},
           {{"--boot"}, "", "also start it at every boot, with nobody logged in"},
           {{"--no-boot"}, "", "undo --boot"},
           json_flag()},
          up};
}

}  // namespace beo::cli

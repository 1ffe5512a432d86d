#include "cli/command.h"
#include "cli/nodes/add_nodes.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/client/head.h"
#include "lib/client/probe_talk.h"
#include "lib/client/words.h"
#include "lib/hosts/by_cause.h"
#include "lib/install/boot_units.h"
#include "lib/schedule/place.h"
#include "lib/system/logind.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

constexpr Millis time_for_systemd{30'000};

std::optional<std::string> chosen_state_folder(const wire::Status& status) {
  return variable("BEO_STATE_DIR") ? std::optional(status.state_folder()) : std::nullopt;
}

// Returns the nodes that could not do it.
std::vector<HostError> set_agent_units(client::Head& head, const wire::Status& status,
                                       const std::string& text) {
  std::vector<std::string> nodes;
  for (const auto& node : status.nodes()) {
    if (wire::is_remote(node)) nodes.push_back(node.record().name());
  }
  wire::ToProbe question;
  question.mutable_boot_unit()->set_name(agent_unit_name(status.cluster()));
  question.mutable_boot_unit()->set_text(text);
  client::ProbeTalk talk(head.connect());
  std::vector<HostError> errors;
  for (const auto& [node, answer] : talk.ask_each(nodes, question, time_for_systemd)) {
    if (!answer.has_problem()) continue;
    const std::string& cause = answer.problem().cause();
    errors.push_back({node, Error(cause.find("{host}") == cause.npos ? "{host}: " + cause : cause,
                                  answer.problem().fix())});
  }
  return errors;
}

// Throws, with what to do, if the head will not start the cluster at boot.
void start_at_boot(client::Head& head, const wire::Status& status) {
  const auto state_folder = chosen_state_folder(status);
  const std::string beoctl = own_folder() + "/beoctl";
  if (!has_systemd()) {
    throw Error("this machine has no systemd, so nothing was set to start at boot",
                "with `crontab -e`, add this line: @reboot " +
                    (state_folder ? "BEO_STATE_DIR=" + shell_quote(*state_folder) + " " : "") +
                    shell_quote(beoctl) + " up");
  }
  const std::string unit = controller_unit_name(status.cluster(), state_folder);
  try {
    install_unit(unit, controller_unit(beoctl, host_name(), state_folder));
  } catch (const Error& error) {
    throw for_hosts(
        Error(error.what(), error.fix() + (error.fix().empty() ? "" : " && beoctl up --boot")),
        {status.nodes(0).record().name()});
  }
  const auto errors = set_agent_units(head, status, agent_unit(status.cluster(), host_name()));
  for (const Error& error : fold_by_cause(errors)) {
    complain(Error(
        error.what() + std::string("\nafter a reboot, the controller starts that agent over SSH"),
        error.fix()));
  }
  say("the cluster now starts at boot; see: systemctl --user status " + unit);
}

void stop_starting_at_boot(client::Head& head, const wire::Status& status) {
  remove_unit(controller_unit_name(status.cluster(), chosen_state_folder(status)));
  remove_unit(agent_unit_name(status.cluster()));
  for (const Error& error : fold_by_cause(set_agent_units(head, status, ""))) complain(error);
  say("the cluster no longer starts at boot");
}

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

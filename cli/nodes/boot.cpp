#include "cli/nodes/boot.h"

#include "cli/print/print.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/client/probe_talk.h"
#include "lib/hosts/by_cause.h"
#include "lib/install/boot_units.h"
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

}  // namespace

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

}  // namespace beo::cli

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/hosts/by_cause.h"

namespace beo::cli {
namespace {

// Paths that differ only in the node's name share a line.
std::string agent_logs(const wire::Status& status) {
  std::map<std::string, std::vector<const wire::NodeRecord*>> by_pattern;
  for (const auto& node : status.nodes()) {
    std::string path = node.record().log_path();
    const size_t at = path.rfind(node.record().name() + "/");
    if (at != std::string::npos) path.replace(at, node.record().name().size(), "{host}");
    if (!path.empty()) by_pattern[path].push_back(&node.record());
  }
  std::string text;
  for (const auto& [pattern, nodes] : by_pattern) {
    std::vector<std::string> names;
    for (const wire::NodeRecord* node : nodes) names.push_back(node->name());
    text += fmt::format("{:<12}{} on {}\n", text.empty() ? "agent logs" : "",
                        printable(with_hosts(pattern, names.size() == 1 ? names[0] : "NODE")),
                        fold_hosts(names));
  }
  return text;
}

std::string metrics_line(const wire::Status& status) {
  if (!status.metrics_trouble().empty())
    return "metrics     not served: " + status.metrics_trouble() + "\n";
  return status.metrics_url().empty() ? "" : "metrics     " + status.metrics_url() + "\n";
}

std::string describe(const wire::Status& status) {
  const std::string& config = status.settings().config_path();
  return fmt::format(
      "controller  version {}, pid {}, up {}, listening on {}:{}\n"
      "nodes       {}\n"
      "jobs        {} running, {} queued\n"
      "{}config      {}\n"
      "state       {}\n"
      "log         {}\n{}",
      status.version(), status.pid(), format_duration(Millis(status.uptime_ms())),
      status.listen_address(), status.port(), summary_of(status), status.running(), status.queued(),
      metrics_line(status), config.empty() ? "none" : config, status.state_folder(),
      status.log_path(), agent_logs(status));
}

int status(const Arguments& arguments) {
  client::Head head = client::Head::for_reading();
  auto controller = head.has_cluster()
                        ? head.connect_unless_stopped(client::Head::Settings::unless_it_hangs)
                        : std::nullopt;
  if (!controller) {
    print(arguments.has("--json") ? stopped_json({})
          : head.has_cluster()    ? "the cluster is stopped; start it with: beoctl up\n"
                                  : "there is no cluster yet; start one with: beoctl up\n");
    return exit_code::failure;
  }
  wire::Request request;
  request.set_status(true);
  const wire::Status status = controller->call(request).status();
  print(arguments.has("--json") ? to_json(status) : describe(status));
  return 0;
}

}  // namespace

Command status_command() {
  return {"status",
          "",
          "Summarise the cluster, and say where its state and logs are.",
          "beoctl status",
          {json_flag()},
          status};
}

}  // namespace beo::cli

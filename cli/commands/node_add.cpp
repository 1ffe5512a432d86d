#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/flags/host_flags.h"
#include "cli/nodes/add_nodes.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/schedule/place.h"
#include "lib/system/logind.h"

namespace beo::cli {
namespace {

std::vector<wire::NodeRecord> wanted_nodes(const Arguments& arguments, client::Head& head) {
  const auto slots = arguments.number("--slots", 1, max_slots);
  std::vector<wire::NodeRecord> nodes;
  std::set<std::string> seen;
  const auto add = [&](const std::string& host, const std::string& user, int port, uint32_t count) {
    if (!seen.insert(host).second) return;
    if (count > max_slots)
      throw usage_error(
          fmt::format("{} is given {} slots; the limit is {}", host, count, max_slots));
    wire::NodeRecord& node = nodes.emplace_back();
    node.set_name(host);
    node.set_ssh_user(user);
    node.set_ssh_port(port);
    node.set_slots(slots.value_or(count));
  };
  for (const std::string& path : arguments.all("-f")) {
    if (variable(client::head_variable) == client::called_as_head && !file_exists(path))
      throw Error("there is no " + printable(path) + " on the head, where node add runs",
                  "beoctl node add -f /dev/stdin <" + shell_quote(path));
    for (const MachineEntry& entry : usable_entries(read_machinefile(path), path)) {
      add(entry.host, entry.user, entry.port.value_or(0), entry.counted ? entry.slots : 0);
    }
  }
  for (const std::string& list : arguments.operands) {
    if (std::ranges::count(list, ':') != 1) continue;
    throw usage_error(list + " is not a host list",
                      "give a count with --slots N, and an SSH port in ~/.ssh/config");
  }
  for (const std::string& target : hosts_in(arguments.operands, head)) {
    const size_t at = target.rfind('@');
    const std::string host = target.substr(at + 1);
    if (is_ipv6(host)) throw usage_error(host + " is an IPv6 address, and beoctl speaks only IPv4");
    add(host, at == std::string::npos ? "" : target.substr(0, at), 0, 0);
  }
  if (nodes.empty())
    throw usage_error("node add needs HOSTS or -f FILE",
                      "for example: beoctl node add 'node[1-3]'");
  return nodes;
}

int add(const Arguments& arguments) {
  client::Head head;
  auto wanted = wanted_nodes(arguments, head);
  const AddOptions options = add_options(arguments);
  if (const auto note = ensure_lingering()) say(*note);
  const auto results = add_nodes(head, std::move(wanted), options);

  std::vector<std::string> started;
  std::vector<std::string> unchanged;
  for (const AddResult& result : results) {
    if (!result.error) (result.started ? started : unchanged).push_back(result.name);
  }
  if (arguments.has("--json")) {
    print(to_json(results));
  } else {
    const auto slots = arguments.text("--slots");
    const std::string end = slots ? ", with " + *slots + " slots\n" : "\n";
    if (!started.empty()) print(fold_hosts(started) + ": up" + end);
    if (!unchanged.empty()) print(fold_hosts(unchanged) + ": up already" + end);
  }
  return tell_troubles(results, "not added") ? 0 : exit_code::failure;
}

}  // namespace

Command node_add_command() {
  return {"node add",
          "[HOSTS...]",
          "Add machines to the cluster, over SSH.\n"
          "Copies the agent to each one's local disk and starts it. It asks once\n"
          "for new host keys, a passphrase or a password. Running it again is harmless.",
          "beoctl node add 'node[1-3]' alice@gpu1",
          {{{"-f"}, "FILE", "add the hosts of a machinefile, with its counts as slots"},
           {{"--slots"}, "N", "ranks that each may hold (default: its physical cores)"},
           agent_flag(),
           accept_new_flag(),
           json_flag()},
          add};
}

}  // namespace beo::cli

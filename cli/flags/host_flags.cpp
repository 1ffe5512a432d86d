#include "cli/flags/host_flags.h"

#include <fmt/core.h>

#include "cli/print/print.h"
#include "lib/base/text.h"

namespace beo::cli {

std::vector<std::string> hosts_in(const std::vector<std::string>& lists, client::Head& head) {
  if (lists.empty()) return {};
  const std::string all = join(lists, ",");
  if (all.find('@') == all.npos) return expand_hosts(all, {});
  return expand_hosts(all, head.config().groups);
}

wire::Demand on_every_node(const Arguments& arguments, client::Head& head) {
  wire::Demand demand;
  demand.set_everywhere(true);
  const std::string lists = join(arguments.all("-w"), ",") + join(arguments.all("-x"), ",");
  if (lists.find('@') != lists.npos && client::Head::config_hangs())
    throw Error("groups cannot be looked up while the home directory hangs", "name the nodes");
  for (auto& host : hosts_in(arguments.all("-w"), head)) demand.add_include(std::move(host));
  for (auto& host : hosts_in(arguments.all("-x"), head)) demand.add_exclude(std::move(host));
  return demand;
}

std::vector<MachineEntry> usable_entries(const Machinefile& file, const std::string& source) {
  for (const std::string& warning : file.warnings) say("warning: " + warning);
  for (const MachineEntry& entry : file.entries) {
    if (!is_ipv6(entry.host)) continue;
    throw usage_error(fmt::format("{}:{}: {} is an IPv6 address, and beoctl speaks only IPv4",
                                  source, entry.line, entry.host),
                      "write the machine's name or its IPv4 address");
  }
  return file.entries;
}

}  // namespace beo::cli

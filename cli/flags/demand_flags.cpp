#include "cli/flags/demand_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/flags/host_flags.h"
#include "cli/print/print.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/schedule/place.h"
#include "lib/system/account.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

constexpr uint64_t least_memory = 1 << 20;  // a bare 4000 was meant as megabytes
constexpr uint64_t most_memory = uint64_t{64} << 40;

// Ranks run as the user who was logged in when the node was added.
void check_logins(const std::vector<MachineEntry>& entries, const std::string& source,
                  client::Head& head) {
  for (const MachineEntry& entry : entries) {
    if (entry.port) {
      say(fmt::format("warning: {}:{}: port={} is not used, since a job needs no SSH", source,
                      entry.line, *entry.port));
    }
    if (entry.user.empty()) continue;
    wire::Request request;
    request.mutable_list_nodes()->add_names(entry.host);
    const wire::NodeRecord node = head.connect().call(request).nodes().nodes(0).record();
    const std::string actual = node.revival().user().empty() ? user_name() : node.revival().user();
    if (entry.user == actual) continue;
    throw Error(fmt::format("{}:{}: ranks on {} run as {}, not as {}", source, entry.line,
                            entry.host, actual, entry.user),
                fmt::format("leave the user out, or: beoctl node rm {0} && beoctl node add {1}@{0}",
                            entry.host, entry.user));
  }
}

void add_layout(wire::Demand& demand, const Machinefile& file, const std::string& source,
                client::Head& head) {
  if (demand.nodes() != 0) throw usage_error("-N cannot be combined with counts for each host");
  const auto entries = usable_entries(file, source);
  check_logins(entries, source, head);
  for (const MachineEntry& entry : entries) {
    wire::LayoutLine& line = *demand.add_layout();
    line.set_node(entry.host);
    line.set_ranks(demand.ranks_per_node() != 0 ? demand.ranks_per_node() : entry.slots);
    line.set_max_ranks(entry.max_slots.value_or(0));
    for (const auto& cpus : parse_user_binding(entry.binding)) {
      line.add_bindings()->mutable_cpus()->Assign(cpus.begin(), cpus.end());
    }
    if (line.bindings().empty() && !entry.binding.empty() && entry.binding != "core") {
      say(fmt::format("warning: {}:{}: binding={} is not used; see --bind and -c", source,
                      entry.line, entry.binding));
    }
  }
}

// mpirun's `-hosts a:2,b:4` is a machinefile on one line.
bool has_counts(const std::vector<std::string>& lists) {
  return std::ranges::any_of(
      lists, [](const std::string& list) { return list.find(':') != std::string::npos; });
}

}  // namespace

std::vector<Flag> demand_flags() {
  return {
      {{"-np", "-n"}, "N", "ranks (default: every slot of the nodes that are up)"},
      {{"-N"}, "N", "spread over this many nodes"},
      {{"-ppn"}, "N", "ranks per node"},
      {{"-w", "-hosts", "-host"}, "HOSTS", "use these nodes: node[1-3],@group, or node1:2,node2:4"},
      {{"-x"}, "HOSTS", "leave these nodes out"},
      {{"-f", "-machinefile", "-hostfile"}, "FILE", "place ranks as this machinefile says"},
      {{"-c"}, "N", "cores per rank"},
      {{"--gpus-per-rank"}, "N", "GPUs that each rank has to itself"},
      {{"--gpus-per-node"}, "N", "GPUs that the ranks on each node share"},
      {{"--mem"}, "SIZE", "memory per rank, such as 4G; a rank that takes more is killed"},
      {{"--bind", "-bind-to"}, "core|none", "bind ranks to their cores (default: core)"},
      {{"--oversubscribe"}, "", "start at once, even on slots that are taken"}};
}

wire::Demand demand_from(const Arguments& arguments, client::Head& head) {
  wire::Demand demand;
  demand.set_ranks(arguments.number("-np", 1, max_ranks).value_or(0));
  demand.set_nodes(arguments.number("-N", 1, max_ranks).value_or(0));
  demand.set_ranks_per_node(arguments.number("-ppn", 1, max_ranks).value_or(0));
  demand.set_cores_per_rank(arguments.number("-c", 1, max_slots).value_or(0));
  demand.set_gpus_per_rank(arguments.number("--gpus-per-rank", 0, max_slots).value_or(0));
  demand.set_gpus_per_node(arguments.number("--gpus-per-node", 0, max_slots).value_or(0));
  const int gpu_flags = arguments.has("--gpus-per-rank") + arguments.has("--gpus-per-node");
  if (gpu_flags == 2)
    throw usage_error("--gpus-per-rank and --gpus-per-node contradict each other");
  demand.set_declines_gpus(gpu_flags == 1 && !wire::wants_gpus(demand));
  if (const auto text = arguments.text("--mem")) {
    const uint64_t bytes = parse_size(*text).value_or(0);
    if (bytes < least_memory || bytes > most_memory)
      throw usage_error("--mem takes a size from 1M to 64T, such as 500M or 4G, not " +
                        printable(*text));
    demand.set_memory_per_rank(bytes);
  }
  demand.set_oversubscribe(arguments.has("--oversubscribe"));
  const std::string bind = arguments.text("--bind").value_or("core");
  if (bind != "core" && bind != "none") throw usage_error("--bind takes core or none, not " + bind);
  demand.set_unbound(bind == "none");

  for (const std::string& list : arguments.all("-x")) {
    const bool is_variable =
        variable(list.c_str()) &&
        std::ranges::none_of(list, [](unsigned char it) { return std::islower(it) != 0; });
    if (list.find('=') == std::string::npos && !is_variable) continue;
    throw usage_error("-x leaves nodes out; it does not set a variable",
                      "write -e " + shell_quote(list));
  }
  for (auto& host : hosts_in(arguments.all("-x"), head)) demand.add_exclude(std::move(host));

  const auto lists = arguments.all("-w");
  if (const auto path = arguments.text("-f")) {
    if (!lists.empty()) throw usage_error("-f and -w both say where to run; give one");
    add_layout(demand, read_machinefile(*path), *path, head);
  } else if (has_counts(lists)) {
    const std::string all = join(lists, ",");
    std::string lines;
    for (const auto item : host_list_items(all)) lines.append(item).push_back('\n');
    add_layout(demand, parse_machinefile(lines, "-w"), "-w", head);
  } else {
    for (auto& host : hosts_in(lists, head)) demand.add_include(std::move(host));
  }
  return demand;
}

}  // namespace beo::cli

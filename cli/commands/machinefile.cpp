#include <fcntl.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/flags/host_flags.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/client/words.h"
#include "lib/schedule/place.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

// The scheduler knows which slots are free and which nodes are idle.
std::vector<HostSlots> choose(client::Connection& controller, const wire::Demand& demand) {
  wire::Request request;
  request.mutable_plan()->mutable_command()->add_argv("mpirun");
  *request.mutable_plan()->mutable_demand() = demand;
  request.mutable_plan()->mutable_demand()->set_oversubscribe(true);
  const wire::Job job = controller.call(request).job();
  std::vector<HostSlots> hosts;
  for (const auto& place : job.placement().nodes())
    hosts.push_back({place.node(), place.ranks_size()});
  return hosts;
}

// ssh cannot reach a practice node by its name; it is the head.
std::vector<HostSlots> for_plain_mpirun(const std::vector<HostSlots>& hosts,
                                        const wire::NodeList& all) {
  std::set<std::string> local;
  for (const auto& node : all.nodes()) {
    if (node.record().kind() != wire::REMOTE) local.insert(node.record().name());
  }
  std::vector<HostSlots> merged{{all.nodes(0).record().name(), 0}};
  for (const HostSlots& host : hosts) {
    if (local.contains(host.host)) {
      merged[0].slots += host.slots;
    } else {
      merged.push_back(host);
    }
  }
  std::erase_if(merged, [](const HostSlots& host) { return host.slots == 0; });
  // Many uneven neighbours crash Hydra.
  std::ranges::stable_sort(merged, std::greater(), &HostSlots::slots);
  return merged;
}

int machinefile(const Arguments& arguments) {
  const std::string format = arguments.text("--format").value_or("mpich");
  if (format != "mpich" && format != "openmpi")
    throw usage_error("--format takes mpich or openmpi, not " + format);
  wire::Demand demand;
  demand.set_ranks(arguments.number("-np", 1, max_ranks).value_or(0));
  client::Head head = client::Head::for_reading();
  wire::Request request;
  request.mutable_list_nodes();
  for (auto& host : hosts_in(arguments.all("-w"), head)) demand.add_include(std::move(host));
  client::Connection controller = head.connect();
  const wire::NodeList all = controller.call(request).nodes();
  *request.mutable_list_nodes()->mutable_names() = demand.include();
  const wire::NodeList named = controller.call(request).nodes();

  std::vector<HostSlots> hosts;
  std::vector<std::string> absent;
  std::vector<std::string> flawed;
  std::vector<std::string> foreign;
  std::string architecture;
  uint32_t slots = 0;
  for (const auto& node : named.nodes()) {
    if (state_of(node) != "up") {
      absent.push_back(node.record().name());
      continue;
    }
    if (hosts.empty()) architecture = node.record().architecture();
    if (node.record().architecture() != architecture) {
      foreign.push_back(node.record().name());
      continue;
    }
    hosts.push_back({node.record().name(), static_cast<int>(node.slots())});
    slots += node.slots();
    if (std::ranges::any_of(node.shares(), wire::is_bad, &wire::ShareVerdict::state))
      flawed.push_back(node.record().name());
  }
  if (!flawed.empty())
    say("warning: the share is bad on " + fold_hosts(flawed) + "; see: beoctl mirror check");
  if (hosts.empty() && head.distant() == nullptr && head.was_stopped())
    throw Error("the cluster is stopped", "beoctl up");
  if (hosts.empty()) throw Error("none of the nodes is up and not drained", "beoctl nodes");
  if (!absent.empty()) say("left out, as down or drained: " + fold_hosts(absent));
  if (!foreign.empty()) say("left out, as not " + architecture + ": " + fold_hosts(foreign));
  if (demand.ranks() > slots)
    say("warning: that is more ranks than the " + std::to_string(slots) + " slots");
  hosts = for_plain_mpirun(demand.ranks() != 0 ? choose(controller, demand) : hosts, all);

  const std::string text =
      arguments.has("--json")
          ? to_json(hosts)
          : write_machinefile(hosts, format == "mpich" ? Dialect::mpich : Dialect::openmpi);
  if (const auto path = arguments.text("-o")) {
    if (!write_all(open_file(*path, O_WRONLY | O_CREAT | O_TRUNC, 0666).get(), text))
      throw_errno("cannot write " + *path);
  } else {
    print(text);
  }
  return 0;
}

}  // namespace

Command machinefile_command() {
  return {"machinefile",
          "",
          "Write a machinefile of the nodes that are up, for plain mpirun.",
          "beoctl machinefile -o hosts && mpirun.mpich -f hosts hostname",
          {{{"-np", "-n"}, "N", "for this many ranks, on free slots where possible"},
           {{"-w"}, "HOSTS", "only these nodes"},
           {{"--format"}, "mpich|openmpi", "the dialect (default: mpich)"},
           {{"-o", "--output"}, "FILE", "write to FILE instead of stdout"},
           json_flag()},
          machinefile};
}

}  // namespace beo::cli

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/host_flags.h"
#include "cli/json.h"
#include "cli/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/wire/share_facts.h"

namespace beo::cli {
namespace {

std::vector<std::string> row_of(const wire::NodeInfo& node) {
  const wire::Topology& topology = node.record().topology();
  const wire::Sample& sample = node.sample();
  std::vector<std::string> jobs;
  for (const uint64_t job : node.jobs()) jobs.push_back(std::to_string(job));
  std::string note = node.note();
  if (!node.linked()) {
    note = "silent for " +
           format_duration(std::chrono::floor<std::chrono::seconds>(Millis(node.silent_ms()))) +
           (note.empty() ? "" : ": " + note);
  }
  const auto measured = [&](const std::string& value) { return node.linked() ? value : "-"; };
  return {
      node.record().name(),
      state_of(node),
      node.record().address(),
      std::to_string(topology.cores_size()),
      std::to_string(topology.threads()),
      fmt::format("{}/{}", node.slots_used(), node.slots()),
      measured(fmt::format("{:.2f}", sample.load1())),
      measured(fmt::format("{:.0f}%", sample.cpu_percent())),
      measured(format_size(sample.memory_used_bytes()) + "/" + format_size(sample.memory_bytes())),
      sample.has_temperature_celsius() ? fmt::format("{:.0f}C", sample.temperature_celsius()) : "",
      node.shares().empty() ? "" : measured(wire::share_word(node.shares())),
      join(jobs, ","),
      note};
}

int nodes(const Arguments& arguments) {
  client::Head head;
  wire::Request request;
  wire::Names& names = *request.mutable_list_nodes();
  for (auto& host : hosts_in(arguments.operands, head)) names.add_names(std::move(host));
  const wire::NodeList list =
      head.connect(client::Head::Settings::unless_it_hangs).call(request).nodes();
  Table table({"NAME", "STATE", "ADDRESS", ">CORES", ">THREADS", ">SLOTS", ">LOAD", ">CPU",
               ">MEMORY", ">TEMP", "SHARE", "JOBS", "NOTE"});
  for (const auto& node : list.nodes()) table.add(row_of(node));
  print(arguments.has("--json") ? to_json(list) : table.render());
  return 0;
}

}  // namespace

Command nodes_command() {
  return {"nodes",
          "[HOSTS...]",
          "List the nodes, with their slots in use and their load.",
          "beoctl nodes 'node[1-3]'",
          {json_flag()},
          nodes};
}

}  // namespace beo::cli

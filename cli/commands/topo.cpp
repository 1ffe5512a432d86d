#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/units.h"
#include "lib/client/head.h"
#include "lib/topology/tree_text.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

std::string gpu_table(const wire::Topology& topology, const wire::Sample& sample) {
  if (sample.gpus().empty()) return "";
  Table table({">GPU", "MODEL", ">NUMA", ">USE", ">MEMORY", ">TEMP", ">POWER", "UUID"});
  const auto reading = [&](bool is_known, uint32_t value, const char* unit) {
    return is_known && !sample.gpus_hang() ? std::to_string(value) + unit : "-";
  };
  for (const wire::Gpu& gpu : sample.gpus()) {
    const auto numa_node = wire::numa_node_of(gpu, topology);
    table.add({std::to_string(gpu.index()), gpu.model(),
               numa_node ? std::to_string(*numa_node) : "",
               reading(gpu.has_use_percent(), gpu.use_percent(), "%"),
               gpu.memory_bytes() == 0
                   ? "-"
                   : format_size(gpu.memory_used_bytes()) + "/" + format_size(gpu.memory_bytes()),
               reading(gpu.has_temperature_celsius(), gpu.temperature_celsius(), "C"),
               reading(gpu.has_power_watts(), gpu.power_watts(), "W"), gpu.uuid()});
  }
  return "\n" + table.render();
}

int topo(const Arguments& arguments) {
  if (arguments.has("--xml") && arguments.has("--json"))
    throw usage_error("give --xml or --json, not both");
  wire::Request request;
  request.set_topology(arguments.operands.empty() ? "localhost" : arguments.operands[0]);
  client::Connection controller = client::Head::for_reading().connect();
  const wire::Topology topology = controller.call(request).topology();
  const std::string name = request.topology();
  request.mutable_list_nodes()->add_names(name);
  const wire::Sample sample = controller.call(request).nodes().nodes(0).sample();
  print(arguments.has("--xml")    ? topology.xml()
        : arguments.has("--json") ? to_json(topology, sample)
                                  : render_topology(topology) + gpu_table(topology, sample));
  return 0;
}

}  // namespace

Command topo_command() {
  return {"topo",
          "[HOST]",
          "Show a node's packages, NUMA nodes, caches, cores, threads and GPUs.",
          "beoctl topo node1",
          {{{"--xml"}, "", "print hwloc's XML, for lstopo -i"}, json_flag()},
          topo};
}

}  // namespace beo::cli

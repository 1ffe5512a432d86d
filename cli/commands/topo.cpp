#include "cli/command.h"
#include "cli/json.h"
#include "cli/print.h"
#include "lib/client/head.h"
#include "lib/topology/tree_text.h"

namespace beo::cli {
namespace {

int topo(const Arguments& arguments) {
  if (arguments.has("--xml") && arguments.has("--json"))
    throw usage_error("give --xml or --json, not both");
  wire::Request request;
  request.set_topology(arguments.operands.empty() ? "localhost" : arguments.operands[0]);
  const wire::Topology topology = client::Head().connect().call(request).topology();
  print(arguments.has("--xml")    ? topology.xml()
        : arguments.has("--json") ? to_json(topology)
                                  : render_topology(topology));
  return 0;
}

}  // namespace

Command topo_command() {
  return {"topo",
          "[HOST]",
          "Show a node's packages, NUMA nodes, caches, cores and threads.",
          "beoctl topo node1",
          {{{"--xml"}, "", "print hwloc's XML, for lstopo -i"}, json_flag()},
          topo};
}

}  // namespace beo::cli

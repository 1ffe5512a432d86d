#include "daemon/step/node_facts.h"

#include <fmt/core.h>

namespace beo::step {
namespace {

Interface interface_in(const std::string& network) {
  const auto subnet = parse_subnet(network);
  for (const Interface& interface : local_interfaces()) {
    if (subnet && subnet->contains(interface.address)) return interface;
  }
  throw Error(fmt::format("there is no address in {} on {{host}}", network),
              "correct network.subnet in the configuration, or leave those nodes out with -x",
              exit_code::refused);
}

}  // namespace

NodeFacts gather_facts(const Context& context) {
  NodeFacts facts{.step_token = context.folder};
  if (context.spec.job().mpirun().empty()) return facts;
  facts.mpi_interface = interface_in(context.spec.mpi_subnet());
  facts.rdma_ports = active_rdma_ports();
  facts.finalize_cure = context.programs + "/libbeo-finalize.so";
  return facts;
}

}  // namespace beo::step

#include "lib/mpi/ports.h"
#include "lib/base/fd.h"

#include <fmt/core.h>
#include <netinet/in.h>

namespace beo {
namespace {

std::string with_colon(const wire::PortRange& ports) {
  return fmt::format("{}:{}", ports.low(), ports.high());
}

}  // namespace

void confine_launcher(Environment& environment, const wire::PortRange& ports) {
  if (ports.low() != 0) environment.set_default("MPIEXEC_PORT_RANGE", with_colon(ports));
}

void confine_rank(Environment& environment, const wire::PortRange& ports) {
  if (ports.low() == 0) return;
  environment.set_default("UCX_TCP_PORT_RANGE", to_text(ports));
  environment.set_default("FI_TCP_PORT_LOW_RANGE", std::to_string(ports.low()));
  environment.set_default("FI_TCP_PORT_HIGH_RANGE", std::to_string(ports.high()));
  environment.set_default("MPIR_CVAR_CH3_PORT_RANGE", with_colon(ports));
}

bool has_room_for(const wire::PortRange& ports, uint32_t ranks) {
  return ports.low() == 0 || ports.high() - ports.low() >= ranks;
}

uint32_t free_ports(const wire::PortRange& ports, uint32_t enough) {
  if (ports.low() == 0) return enough;
  uint32_t count = 0;
  // From the top, since mpirun and other jobs' ranks may be taking the lowest just now.
  for (uint32_t port = ports.high(); port >= ports.low() && count < enough; --port) {
    const Fd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in at{.sin_family = AF_INET, .sin_port = htons(port)};
    if (bind(trial.get(), reinterpret_cast<const sockaddr*>(&at), sizeof at) == 0) ++count;
  }
  return count;
}

std::string to_text(const wire::PortRange& ports) {
  return fmt::format("{}-{}", ports.low(), ports.high());
}

}  // namespace beo

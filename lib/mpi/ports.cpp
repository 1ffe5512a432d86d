#include "lib/mpi/ports.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include "lib/base/os/fd.h"
#include "lib/wire/task_id.h"

namespace beo {
namespace {

std::string with_colon(const wire::PortRange& ports) {
  return fmt::format("{}:{}", ports.low(), ports.high());
}

bool is_free_port(uint32_t port) {
  const Fd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in at{.sin_family = AF_INET, .sin_port = htons(port)};
  return bind(trial.get(), reinterpret_cast<const sockaddr*>(&at), sizeof at) == 0;
}

}  // namespace

void confine_launcher(Environment& environment, const wire::PortRange& ports, uint32_t seed) {
  if (ports.low() == 0) return;
  environment.set_default("MPIEXEC_PORT_RANGE", with_colon(ports));
  // It would listen on every port that it is given.
  environment.set("OMPI_MCA_oob_tcp_dynamic_ipv4_ports", std::to_string(pick_port(ports, seed)));
}

void confine_rank(Environment& environment, const wire::PortRange& ports) {
  if (ports.low() == 0) return;
  environment.set_default("UCX_TCP_PORT_RANGE", to_text(ports));
  environment.set_default("FI_TCP_PORT_LOW_RANGE", std::to_string(ports.low()));
  environment.set_default("FI_TCP_PORT_HIGH_RANGE", std::to_string(ports.high()));
  environment.set_default("MPIR_CVAR_CH3_PORT_RANGE", with_colon(ports));
  environment.set_default("OMPI_MCA_btl_tcp_port_min_v4", std::to_string(ports.low()));
  environment.set_default("OMPI_MCA_btl_tcp_port_range_v4",
                          std::to_string(ports.high() - ports.low() + 1));
}

bool has_room_for(const wire::PortRange& ports, uint32_t ranks) {
  return ports.low() == 0 || ports.high() - ports.low() >= ranks;
}

uint32_t free_ports(const wire::PortRange& ports, uint32_t enough) {
  if (ports.low() == 0) return enough;
  uint32_t count = 0;
  // From the top, since mpirun and other jobs' ranks may be taking the lowest just now.
  for (uint32_t port = ports.high(); port >= ports.low() && count < enough; --port) {
    if (is_free_port(port)) ++count;
  }
  return count;
}

// Below the ports that the kernel hands out, since a program may take seconds to bind it.
uint32_t pick_port(const wire::PortRange& ports, uint32_t seed) {
  const uint32_t high = ports.low() == 0 ? 32'000 : ports.high();
  const uint32_t count = ports.low() == 0 ? 12'000 : (ports.high() - ports.low()) / 2 + 1;
  uint32_t port = high;
  for (uint32_t tries = 0; tries < count && !is_free_port(port = high - (seed + tries) % count);
       ++tries)
    continue;
  return port;
}

// The gaps leave room to pass over ports that are taken.
uint32_t port_seed(const wire::StepId& id) {
  const uint64_t task = wire::is_task(id.job()) ? wire::task_index(id.job()) : 0;
  const uint64_t serial =
      (wire::whole_job(id.job()) * 7919) + (uint64_t{id.attempt()} * 131) + task;
  return serial * 7;
}

std::string to_text(const wire::PortRange& ports) {
  return fmt::format("{}-{}", ports.low(), ports.high());
}

}  // namespace beo

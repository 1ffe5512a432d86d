// One range of TCP ports, in the words of each layer that listens.
#pragma once

#include <string>

#include "lib/base/os/environment.h"
#include "lib/wire/step.pb.h"

namespace beo {

// These do nothing if there is no range. They leave variables that are set alone, except the port
// of Open MPI's mpirun.
void confine_launcher(Environment& environment, const wire::PortRange& ports, uint32_t seed);
void confine_rank(Environment& environment, const wire::PortRange& ports);

// Each rank listens on a port of its own, and so does mpirun or torch.distributed.
[[nodiscard]] bool has_room_for(const wire::PortRange& ports, uint32_t ranks);

// How many of them could be listened on here now, counting no further than `enough`.
[[nodiscard]] uint32_t free_ports(const wire::PortRange& ports, uint32_t enough);

// A free one, for torch.distributed. Different seeds give different ports.
[[nodiscard]] uint32_t pick_port(const wire::PortRange& ports, uint32_t seed);

// Apart from that of any step that starts about the same time.
[[nodiscard]] uint32_t port_seed(const wire::StepId& id);

// "20000-20999".
[[nodiscard]] std::string to_text(const wire::PortRange& ports);

}  // namespace beo

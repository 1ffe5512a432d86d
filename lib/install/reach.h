// Whether a node can reach the controller's port, tried before anything is stored on the node.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/wire/enrol.pb.h"

namespace beo {

// The address that accepts a connection first; each gets a head start on those after it. Throws
// the fate of the first if none does.
[[nodiscard]] std::string reach_controller(const std::vector<std::string>& addresses,
                                           uint32_t port);

// Moves `address` to the front of the controller's addresses, if it is one of them.
void prefer_address(wire::Enrolment& enrolment, const std::string& address);

[[nodiscard]] Error unreachable_controller(const std::string& address, uint32_t port, int number);

}  // namespace beo

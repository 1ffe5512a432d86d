// Asks hwloc about the hardware, and puts the answer in a form that needs no hwloc to read.
#pragma once

#include <string_view>

#include "lib/wire/topology.pb.h"

namespace beo {

// What this process may use: the part of the machine within both its cpuset and its affinity
// mask. Under HWLOC_SYNTHETIC or HWLOC_XMLFILE it is the whole of the machine described there.
[[nodiscard]] wire::Topology discover_topology();

// From a description such as "pack:2 l3:1 core:8 pu:2".
[[nodiscard]] wire::Topology topology_from_synthetic(std::string_view description);

}  // namespace beo

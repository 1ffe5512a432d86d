// Apart from topology.h so that a program that only shows a topology does not link hwloc.
#pragma once

#include <string>

#include "lib/wire/topology.pb.h"

namespace beo {

// A summary line, then the tree, in which an only child shares its parent's line.
// Ends with a newline.
[[nodiscard]] std::string render_topology(const wire::Topology& topology);

}  // namespace beo

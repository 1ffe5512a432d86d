#pragma once

#include <algorithm>
#include <optional>

#include "lib/wire/sample.pb.h"
#include "lib/wire/topology.pb.h"

namespace beo::wire {

[[nodiscard]] inline std::optional<uint32_t> numa_node_of(const Gpu& gpu,
                                                          const Topology& topology) {
  for (const Core& core : topology.cores()) {
    if (gpu.has_near_cpu() && std::ranges::count(core.cpus(), gpu.near_cpu()) > 0)
      return core.numa_node();
  }
  return std::nullopt;
}

}  // namespace beo::wire

// GPUs and memory. Unlike cores, they are never given to two ranks.
#pragma once

#include <string>

#include "lib/base/error.h"
#include "lib/schedule/distribute.h"
#include "lib/schedule/eligible.h"

namespace beo {

[[nodiscard]] bool needs_resources(const wire::Demand& demand);

// As far as GPUs and memory go.
[[nodiscard]] Room resource_room(const NodeView& node, const wire::Demand& demand);

// For `ranks` that these nodes could never hold; says what they have.
[[nodiscard]] Error lack_of_resources(const wire::Demand& demand, int ranks,
                                      const NodeViews& nodes);

// For `ranks` that they cannot hold now; says what is free.
[[nodiscard]] std::string wait_for_resources(const wire::Demand& demand, int ranks,
                                             const NodeViews& nodes);

void assign_resources(wire::NodePlace& place, const NodeView& node, const wire::Demand& demand);

// What a job holds leaves the free part of its nodes, or returns to it.
void occupy(std::span<NodeView> nodes, const wire::Placement& placement);
void vacate(std::span<NodeView> nodes, const wire::Placement& placement);

}  // namespace beo

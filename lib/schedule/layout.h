#pragma once

#include "lib/schedule/place.h"

namespace beo {

// Places as the user's machinefile says, and as mpirun would: each line in turn gets its count,
// and then the file is gone through again.
[[nodiscard]] Decision place_by_layout(const wire::Demand& demand, std::span<const NodeView> nodes,
                                       bool has_waited);

}  // namespace beo

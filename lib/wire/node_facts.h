#pragma once

#include "lib/wire/control.pb.h"

namespace beo::wire {

// Neither the head nor a practice node.
[[nodiscard]] inline bool is_remote(const NodeInfo& node) { return node.record().kind() == REMOTE; }

}  // namespace beo::wire

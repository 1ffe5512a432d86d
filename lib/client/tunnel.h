// Carries one connection to the bridge on a distant head. It is a process of its own, so that it
// keeps the link alive while its client is blocked or stopped, and the client may fork.
#pragma once

#include "lib/base/clock.h"
#include "lib/base/fd.h"
#include "lib/client/distant_head.h"

namespace beo::client {

// The tunnel sends an empty frame this often. A bridge that hears nothing for five times as long
// leaves, or a viewer that has vanished would go on holding its job's output back.
inline constexpr Millis tunnel_heartbeat{2000};

// Returns at once. The first reply on the socket is LinkNews, and so is the last after a failure.
// If it `is_a_retry` and fails, the socket ends only after a pause, so that a caller may simply
// try again.
[[nodiscard]] Fd start_tunnel(const DistantHead& head, bool is_a_retry);

}  // namespace beo::client

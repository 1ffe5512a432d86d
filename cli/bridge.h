#pragma once

namespace beo::cli {

// `beoctl bridge`: the head's end of a tunnel. It passes frames between its stdio and the
// controller, and answers what only a process of the user's login can.
[[nodiscard]] int serve_as_bridge();

}  // namespace beo::cli

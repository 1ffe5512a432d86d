// No ssh-agent is left after logout, so the controller restarts agents with a key of its own,
// which nodes accept for that one purpose.
#pragma once

#include <optional>
#include <string>

#include "lib/base/error.h"
#include "lib/wire/enrol.pb.h"

namespace beo {

struct RevivalKey {
  std::string private_key;
  std::string public_key;  // "ssh-ed25519 AAAA..."
};

[[nodiscard]] RevivalKey make_revival_key();

// Starts the node's agent unless it runs. Blocks, for about a minute at worst, and may be called
// from several threads. The error has "{host}" in place of the node's name.
[[nodiscard]] std::optional<Error> revive_agent(const wire::Revival& revival,
                                                const std::string& private_key);

}  // namespace beo

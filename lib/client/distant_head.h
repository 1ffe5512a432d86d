// A head that is another machine, reached over SSH.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"
#include "lib/base/os/fd.h"
#include "lib/ssh/session.h"

namespace beo::client {

// "[USER@]HOST[:PORT]", or "." for this machine.
inline constexpr const char* head_variable = "BEO_HEAD";

// Its value for a beoctl that another has called, and that must not call a third.
inline constexpr std::string_view called_as_head = ".called";

struct DistantHead {
  SshTarget target;
  std::string address;     // for when the name leads nowhere
  bool was_named = false;  // by the user; otherwise this is a node of its cluster
  SshAnswers answers;
};

// Nothing if commands typed here concern this machine.
[[nodiscard]] std::optional<DistantHead> find_distant_head();

// Throws an SshError, with "{host}" in it.
[[nodiscard]] SshSession log_in(const DistantHead& head);

// Asks the user for what is needed, and keeps the answers.
[[nodiscard]] SshSession log_in_asking(DistantHead& head);

// An SshError in words that name the head.
[[nodiscard]] Error about_head(const DistantHead& head, const Error& error);

// The tunnel sends an empty frame this often. A bridge that hears nothing for five times as long
// leaves, or a viewer that has vanished would go on holding its job's output back.
inline constexpr Millis tunnel_heartbeat{2000};

// A tunnel carries one connection to the bridge. It is a process of its own, so that it keeps the
// link alive while its client is blocked or stopped, and the client may fork.
// Returns at once. The first reply on the socket is LinkNews, and so is the last after a failure.
// If it `is_a_retry` and fails, the socket ends only after a pause, so that a caller may simply
// try again.
[[nodiscard]] Fd start_tunnel(const DistantHead& head, bool is_a_retry);

}  // namespace beo::client

// A head that is another machine, reached over SSH.
#pragma once

#include <optional>
#include <string>
#include <string_view>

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

}  // namespace beo::client

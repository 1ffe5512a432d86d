// The line in ~/.ssh/authorized_keys that lets a cluster's controller restart its agents, and do
// nothing else. With a shared home, one line serves all nodes, and all of them edit it at once.
#pragma once

#include <string>
#include <string_view>

namespace beo {

// How the forced command ends on a machine that has no agent of the cluster.
inline constexpr int no_agent_status = 66;

// `public_key` is "ssh-ed25519 AAAA...".
[[nodiscard]] std::string revival_line(const std::string& cluster, const std::string& public_key);

// The file's text with `line` as the cluster's only line; with none, if `line` is empty.
[[nodiscard]] std::string with_revival_line(std::string_view text, const std::string& cluster,
                                            const std::string& line);

// Does the same to a file.
void set_revival_line(const std::string& path, const std::string& cluster, const std::string& line);

// These edit this user's authorized_keys, and throw if they cannot.
void allow_revival_key(const std::string& cluster, const std::string& public_key);
void forget_revival_key(const std::string& cluster);

}  // namespace beo

// What the user's SSH configuration says about one host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace beo {

// A host as the user names it, to be reached with their configuration, known hosts and keys.
struct SshTarget {
  std::string host;
  std::string user;        // empty: as configured
  int port = 0;            // zero: as configured
  std::string ssh_folder;  // empty: ~/.ssh
};

struct SshSettings {
  std::string host;
  int port = 22;
  std::string user;
  std::string proxy_command;  // with its % tokens
  std::string key_alias;
  std::vector<std::string> known_hosts;  // the user's; new keys go into the first
  std::vector<std::string> global_known_hosts;
  std::vector<std::string> identities;
  std::string agent;
  bool agent_goes_first = true;
  bool allows_password = true;
  bool allows_questions = true;
  bool compresses = false;
};

// From the output of `ssh -G`.
[[nodiscard]] SshSettings parse_ssh_settings(std::string_view text);

// Fills in the % tokens and ${VARIABLES} of an IdentityFile, which `ssh -G` leaves. The result is
// for libssh, so a percent sign in it is doubled.
[[nodiscard]] std::string expand_identity(std::string_view path, const std::string& alias,
                                          const SshSettings& settings);

// Asks OpenSSH, because libssh misreads Match, negated patterns and chains of jump hosts. Gives the
// defaults if OpenSSH's client is not installed. Throws an SshError.
[[nodiscard]] SshSettings ssh_settings_for(const SshTarget& target);

}  // namespace beo

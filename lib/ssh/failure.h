// Why an SSH connection failed. Messages have "{host}" in place of the host's name, so that the
// failures of many hosts can be folded into one.
#pragma once

#include <string>

#include "lib/base/error.h"

namespace beo {

enum class SshFailure {
  bad_target,
  no_such_name,
  refused,
  no_answer,
  no_route,
  proxy,
  handshake,
  unknown_host_key,
  changed_host_key,
  revoked_host_key,
  too_many_keys,
  needs_passphrase,
  login_refused,
  lost,
  silent,
};

struct SshTrouble {
  SshFailure kind;
  std::string detail;    // a fingerprint, or what the system or the peer said
  std::string user;      // only if the caller chose it
  int port = 0;          // likewise
  std::string known_as;  // the host's name in known_hosts, if not the caller's

  std::string account;  // the user that it tried to log in as
  bool takes_password = false;
  bool tried_password = false;
};

class SshError : public Error {
 public:
  explicit SshError(const SshTrouble& trouble);

  [[nodiscard]] SshFailure kind() const { return trouble_.kind; }
  [[nodiscard]] const SshTrouble& trouble() const { return trouble_; }

 private:
  SshTrouble trouble_;
};

// For the errno of a failed connect.
[[nodiscard]] SshFailure connect_failure(int number);

}  // namespace beo

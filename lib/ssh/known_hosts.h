#pragma once

#include <string>

#include "lib/base/fd.h"
#include "lib/ssh/settings.h"

namespace beo {

// All of the known_hosts files as one, since libssh reads only two, and skips their marked lines.
class KnownHosts {
 public:
  explicit KnownHosts(const SshSettings& settings);

  // For libssh to open.
  [[nodiscard]] std::string path() const;

  // `key` is "ssh-ed25519 AAAA...".
  [[nodiscard]] bool revokes(const std::string& key) const;

  // A file that cannot be written costs only the same question next time.
  void record(const std::string& line) const;

 private:
  std::string own_file_;
  std::string text_;
  Fd copy_;
};

}  // namespace beo

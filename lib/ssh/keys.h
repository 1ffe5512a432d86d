// SSH keys: our own, and those by which we know hosts.
#pragma once

#include <memory>
#include <string>

#include "lib/base/os/fd.h"
#include "lib/ssh/settings.h"

struct ssh_key_struct;

namespace beo {

struct FreeSshKey {
  void operator()(ssh_key_struct* key) const;
};
using SshKey = std::unique_ptr<ssh_key_struct, FreeSshKey>;

[[nodiscard]] SshKey generate_ed25519_key();

// In OpenSSH's format, without a passphrase.
[[nodiscard]] std::string private_key_text(const SshKey& key);
[[nodiscard]] SshKey parse_private_key(const std::string& text);

// "ssh-ed25519 AAAA...".
[[nodiscard]] std::string public_key_text(const SshKey& key);

// "ssh-ed25519 SHA256:...", with the hash as ssh shows it.
[[nodiscard]] std::string fingerprint(const SshKey& key);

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

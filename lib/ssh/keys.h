// SSH keys: our own, and those by which we know hosts.
#pragma once

#include <memory>
#include <string>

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

}  // namespace beo

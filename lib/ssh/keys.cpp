#include "lib/ssh/keys.h"

#include "lib/base/error.h"
#include "lib/ssh/libssh.h"

namespace beo {
namespace {

std::string adopt(char* text) {
  if (text == nullptr) throw Error("cannot write out an SSH key");
  std::string copy = text;
  ssh_string_free_char(text);
  return copy;
}

std::string type_of(const SshKey& key) {
  const char* const name = ssh_key_type_to_char(ssh_key_type(key.get()));
  return name == nullptr ? "unknown" : name;
}

}  // namespace

void FreeSshKey::operator()(ssh_key_struct* key) const { ssh_key_free(key); }

SshKey generate_ed25519_key() {
  ssh_key key = nullptr;
  if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key) != SSH_OK) {
    throw Error("cannot generate an SSH key");
  }
  return SshKey(key);
}

std::string private_key_text(const SshKey& key) {
  char* text = nullptr;
  ssh_pki_export_privkey_base64(key.get(), nullptr, nullptr, nullptr, &text);
  return adopt(text);
}

SshKey parse_private_key(const std::string& text) {
  ssh_key key = nullptr;
  if (ssh_pki_import_privkey_base64(text.c_str(), "", nullptr, nullptr, &key) != SSH_OK) {
    throw Error("the private SSH key is damaged");
  }
  return SshKey(key);
}

std::string public_key_text(const SshKey& key) {
  char* text = nullptr;
  ssh_pki_export_pubkey_base64(key.get(), &text);
  return type_of(key) + " " + adopt(text);
}

std::string fingerprint(const SshKey& key) {
  unsigned char* hash = nullptr;
  size_t size = 0;
  ssh_get_publickey_hash(key.get(), SSH_PUBLICKEY_HASH_SHA256, &hash, &size);
  char* const text = ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, size);
  ssh_clean_pubkey_hash(&hash);
  return type_of(key) + " " + adopt(text);
}

}  // namespace beo

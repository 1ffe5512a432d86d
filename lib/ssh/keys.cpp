#include "lib/ssh/keys.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/ssh/libssh.h"
#include "lib/system/account.h"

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

std::string without_tilde(const std::string& path) {
  return path.starts_with("~/") ? home_folder() + path.substr(1) : path;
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

KnownHosts::KnownHosts(const SshSettings& settings)
    : own_file_(settings.known_hosts.empty() ? "" : without_tilde(settings.known_hosts[0])),
      copy_(memfd_create("known_hosts", MFD_CLOEXEC)) {
  for (const auto* files : {&settings.known_hosts, &settings.global_known_hosts}) {
    for (const std::string& file : *files)
      text_ += try_read_file(without_tilde(file)).value_or("") + "\n";
  }
  if (!copy_ || !write_all(copy_.get(), text_)) throw_errno("cannot read known_hosts");
}

std::string KnownHosts::path() const { return "/proc/self/fd/" + std::to_string(copy_.get()); }

bool KnownHosts::revokes(const std::string& key) const {
  return std::ranges::any_of(split(text_, '\n'), [&](std::string_view line) {
    const auto words = split_words(line);
    return words.size() > 3 && words[0] == "@revoked" && words[3] == key.substr(key.find(' ') + 1);
  });
}

// libssh's own function would join the entry to a last line that has no newline.
void KnownHosts::record(const std::string& line) const {
  static std::mutex turn;
  const std::scoped_lock mine(turn);
  mkdir(parent_of(own_file_).c_str(), 0700);
  const Fd file(open(own_file_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  char last = '\n';
  std::ignore = pread(file.get(), &last, 1, lseek(file.get(), 0, SEEK_END) - 1);
  std::ignore = write_all(file.get(), last == '\n' ? line : "\n" + line);
}

}  // namespace beo

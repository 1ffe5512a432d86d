#include "lib/ssh/known_hosts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/hosts/plain_text.h"
#include "lib/ssh/failure.h"
#include "lib/ssh/libssh.h"
#include "lib/system/account.h"

namespace beo {
namespace {

// A key that is well-formed, so that libssh's answer is about the names alone.
constexpr std::string_view placeholder_key =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

std::string without_tilde(const std::string& path) {
  return path.starts_with("~/") ? home_folder() + path.substr(1) : path;
}

// It knows wildcards, negations and hashed names.
bool libssh_accepts(const std::string& host, std::string_view patterns, std::string_view key) {
  ssh_knownhosts_entry* entry = nullptr;
  const int result =
      ssh_known_hosts_parse_line(host.c_str(), fmt::format("{} {}", patterns, key).c_str(), &entry);
  ssh_knownhosts_entry_free(entry);
  return result == SSH_OK;
}

// The zeros that a power cut leaves spoil no more than their own line.
std::string text_of_known_hosts(const std::string& path) try {
  if (access(path.c_str(), F_OK) != 0) return "";
  std::string bytes = read_file(path);
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff"))
    std::ranges::replace_if(bytes, [](unsigned char byte) { return byte < '\t'; }, '\n');
  return plain_text(bytes, path);
} catch (const Error& error) {
  throw SshError({SshFailure::bad_target, error.what()});
}

}  // namespace

KnownHosts::KnownHosts(const SshSettings& settings)
    : name_(!settings.key_alias.empty() ? settings.key_alias
            : settings.port == 22       ? settings.host
                                        : fmt::format("[{}]:{}", settings.host, settings.port)),
      own_file_(settings.known_hosts.empty() ? "" : without_tilde(settings.known_hosts[0])),
      copy_(memfd_create("known_hosts", MFD_CLOEXEC)) {
  std::ranges::transform(name_, name_.begin(), [](unsigned char it) { return std::tolower(it); });
  for (const auto* files : {&settings.known_hosts, &settings.global_known_hosts}) {
    for (const std::string& file : *files) {
      const std::string text = text_of_known_hosts(without_tilde(file));
      for (const auto line : split(text, '\n')) read_line(line);
    }
  }
  std::string sound;
  for (const std::string& key : keys_) {
    if (libssh_accepts(any_host, any_host, key)) sound += fmt::format("{} {}\n", any_host, key);
  }
  if (!copy_ || !write_all(copy_.get(), sound)) throw_errno("cannot read known_hosts");
}

void KnownHosts::read_line(std::string_view line) {
  const auto words = split_words(line);
  const auto key_at = [&](size_t at) {
    return at + 1 < words.size() ? fmt::format("{} {}", words[at], words[at + 1]) : "";
  };
  if (words.empty() || words[0].starts_with('#')) return;
  if (words[0] == "@revoked") revoked_.push_back(key_at(2));
  if (!words[0].starts_with('@') && libssh_accepts(name_, words[0], placeholder_key))
    keys_.push_back(key_at(1));
}

std::string KnownHosts::path() const { return "/proc/self/fd/" + std::to_string(copy_.get()); }

KnownHosts::Verdict KnownHosts::judge(const std::string& key) const {
  if (std::ranges::count(revoked_, key) > 0) return Verdict::revoked;
  if (std::ranges::count(keys_, key) > 0) return Verdict::known;
  return keys_.empty() ? Verdict::unknown : Verdict::changed;
}

void KnownHosts::record(const std::string& key) const {
  static std::mutex turn;
  const std::scoped_lock mine(turn);
  mkdir(parent_of(own_file_).c_str(), 0700);
  const Fd file(open(own_file_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  // Text that is added to UTF-16 could not be read back.
  unsigned char first = 0;
  if (pread(file.get(), &first, 1, 0) == 1 && first >= 0xfe)
    throw SshError({SshFailure::bad_target, own_file_ + " is UTF-16; save it as UTF-8 text"});
  char last = '\n';
  std::ignore = pread(file.get(), &last, 1, lseek(file.get(), 0, SEEK_END) - 1);
  std::ignore =
      write_all(file.get(), fmt::format("{}{} {}\n", last == '\n' ? "" : "\n", name_, key));
}

}  // namespace beo

#include "lib/ssh/known_hosts.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/system/account.h"

namespace beo {
namespace {

std::string without_tilde(const std::string& path) {
  return path.starts_with("~/") ? home_folder() + path.substr(1) : path;
}

}  // namespace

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

#include "lib/share/fresh.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "lib/base/os/files.h"

namespace beo {
namespace {

constexpr int most_links = 40;

}  // namespace

void Refresher::open_once(const std::string& folder) {
  if (!opened_.insert(folder).second) return;
  const Fd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void Refresher::refresh(const std::string& path) {
  std::string done = path.starts_with('/') ? "/" : "./";
  std::string rest = path;
  for (int links = 0; !rest.empty() && links < most_links;) {
    const size_t slash = rest.find('/');
    const std::string name = rest.substr(0, slash);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
    if (name.empty() || name == ".") continue;
    open_once(done);
    std::error_code failure;
    const std::string target = std::filesystem::read_symlink(done + name, failure);
    if (failure && failure != std::errc::invalid_argument) return;
    if (failure) {
      done += name + "/";
      continue;
    }
    ++links;
    if (target.starts_with('/')) done.assign(1, '/');
    rest = target + "/" + rest;
  }
  open_once(done);
}

void Refresher::refresh_times(const std::string& path) {
  refresh(path);
  struct statx file{};
  statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS,
        &file);
}

void Refresher::insist(const std::string& path) {
  Refresher().refresh(path);
  std::string folder = parent_of(path);
  while (folder.size() > 1 && !file_exists(folder)) folder = parent_of(folder);
  std::error_code ignored;
  const std::filesystem::directory_iterator listing(folder, ignored);
  struct statx file{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &file) != 0 ||
      !S_ISREG(file.stx_mode)) {
    return;
  }
  const Fd opened(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  posix_fadvise(opened.get(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace beo

#include "lib/diagnosis/launch/file_view.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cerrno>

#include "lib/base/os/fd.h"
#include "lib/base/os/files.h"

namespace beo {
namespace {

constexpr uint64_t samples = 4;
constexpr uint64_t sample_bytes = 32 << 10;
constexpr int64_t second_ns = 1'000'000'000;
// File times come from a clock that advances in ticks.
constexpr int64_t tick_ns = 10'000'000;

int64_t nanoseconds(const timespec& time) { return time.tv_sec * second_ns + time.tv_nsec; }

bool is_hashed_whole(uint64_t size) { return size <= samples * sample_bytes; }

uint64_t hash_of(const Fd& file, uint64_t size) {
  const uint64_t stride =
      is_hashed_whole(size) ? sample_bytes : (size - sample_bytes) / (samples - 1);
  std::string block(std::min(sample_bytes, size), '\0');
  uint64_t hash = 1;
  for (uint64_t i = 0; i < samples && i * stride < size; ++i) {
    const ssize_t count =
        pread(file.get(), block.data(), block.size(), static_cast<off_t>(i * stride));
    if (count < 0) return 0;
    hash = XXH3_64bits_withSeed(block.data(), count, hash);
  }
  return hash;
}

struct stat stat_of_folder(const std::string& path) {
  struct stat folder{};
  return stat(folder_of(path).c_str(), &folder) == 0 ? folder : (struct stat){};
}

bool was_just_removed(const wire::FileView& at_head, int64_t seen_ns) {
  const struct stat folder = stat_of_folder(at_head.path());
  return folder.st_ino == at_head.folder_inode() &&
         nanoseconds(folder.st_ctim) >= seen_ns - tick_ns;
}

}  // namespace

int view_file(const std::string& path, wire::FileView& view) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return errno;
  view.set_path(path);
  view.set_is_file(S_ISREG(info.st_mode));
  if (view.is_file()) {
    // stat may be answered from a cache; an open is not.
    const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno != EACCES) return errno;
    if (file && fstat(file.get(), &info) == 0) view.set_hash(hash_of(file, info.st_size));
    view.set_size(info.st_size);
  }
  view.set_inode(info.st_ino);
  view.set_folder_inode(stat_of_folder(path).st_ino);
  view.set_modified_ns(nanoseconds(info.st_mtim));
  view.set_changed_ns(nanoseconds(info.st_ctim));
  return 0;
}

bool is_the_same(const wire::FileView& at_head, const wire::FileView& here, int64_t seen_ns) {
  if (at_head.is_file() != here.is_file()) return false;
  if (!at_head.is_file()) return true;
  const bool is_newer = here.changed_ns() > at_head.changed_ns();
  const bool is_brand_new = here.changed_ns() >= std::max(at_head.changed_ns(), seen_ns - tick_ns);
  // A rename also touches the file that it replaces.
  const bool is_no_older = is_newer && here.modified_ns() >= at_head.modified_ns();
  if (here.inode() == at_head.inode() ? is_newer || is_brand_new : is_brand_new && is_no_older)
    return true;
  // Some file systems pass on only whole seconds.
  return here.size() == at_head.size() && (here.hash() == at_head.hash() || at_head.hash() == 0) &&
         (is_hashed_whole(here.size()) ||
          here.modified_ns() / second_ns == at_head.modified_ns() / second_ns);
}

std::optional<Error> compare_file(const wire::FileView& at_head, int64_t seen_ns) {
  const std::string& path = at_head.path();
  wire::FileView here;
  const int failure = view_file(path, here);
  if (failure == 0 ? is_the_same(at_head, here, seen_ns)
                   : failure == ENOENT && was_just_removed(at_head, seen_ns)) {
    return std::nullopt;
  }
  std::string cause = path + " on {host} is not the file that the head has";
  if (failure == ENOENT) {
    cause = path + " exists on the head, but not on {host}";
  } else if (failure != 0 || (here.is_file() && here.hash() == 0)) {
    cause = fmt::format("{} cannot be read on {{host}}: {}", path,
                        errno_text(failure != 0 ? failure : EACCES));
  }
  return Error(cause, "see what differs with: beoctl mirror check --deep .", exit_code::refused);
}

}  // namespace beo

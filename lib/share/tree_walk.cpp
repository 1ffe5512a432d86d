#include "lib/share/tree_walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>

#include "lib/base/os/fd.h"
#include "lib/base/os/file_hash.h"
#include "lib/base/os/files.h"
#include "lib/share/fresh.h"
#include "lib/share/token.h"

namespace beo {
namespace {

constexpr int entries_in_a_part = 512;
constexpr size_t block_bytes = 256 << 10;
constexpr int readers = 4;

// NFS gives a deleted file such a name for as long as it is open.
bool comes_and_goes(const std::string& name) {
  return name.starts_with(token_folder_prefix) || (name.starts_with(".nfs") && name.size() >= 20);
}

}  // namespace

TreeWalk::TreeWalk(std::string root) : root_(std::move(root)) {}

std::string TreeWalk::full(const std::string& path) const {
  return path.empty() ? root_ : root_ + "/" + path;
}

wire::TreePart TreeWalk::progress() const {
  wire::TreePart part;
  part.set_seen(seen_);
  part.set_bytes(bytes_);
  return part;
}

wire::TreeEntry TreeWalk::describe(const std::string& path) {
  ++seen_;
  wire::TreeEntry entry;
  entry.set_path(path);
  struct stat info{};
  if (fstatat(AT_FDCWD, full(path).c_str(), &info, path.empty() ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
    entry.set_failure(errno);
    return entry;
  }
  entry.set_mode(info.st_mode);
  entry.set_changed_ns((int64_t{info.st_ctim.tv_sec} * 1'000'000'000) + info.st_ctim.tv_nsec);
  if (S_ISREG(info.st_mode)) entry.set_size(info.st_size);
  if (S_ISLNK(info.st_mode)) {
    std::error_code failure;
    entry.set_target(std::filesystem::read_symlink(full(path), failure));
    entry.set_failure(failure.value());
  }
  return entry;
}

void TreeWalk::descend(wire::TreeEntry& folder) {
  const std::string prefix = folder.path().empty() ? "" : folder.path() + "/";
  const size_t first = pending_.size();
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(full(folder.path()), failure), end;
       !failure && entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename();
    if (!comes_and_goes(name)) pending_.push_back(prefix + name);
  }
  folder.set_failure(failure.value());
  std::sort(pending_.begin() + static_cast<ptrdiff_t>(first), pending_.end(), std::greater());
}

// Size and mode are taken again, because NFS checks them with the server only at an open.
void TreeWalk::hash(wire::TreeEntry& file, std::vector<char>& block) {
  const Fd opened(open(full(file.path()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat info{};
  if (!opened || fstat(opened.get(), &info) != 0) return file.set_failure(errno);
  file.set_mode(info.st_mode);
  file.set_size(info.st_size);
  if (!S_ISREG(info.st_mode)) return;

  FileHash contents;
  // No further than its size, or a file that grows would have no end.
  for (uint64_t left = info.st_size; left > 0;) {
    const ssize_t count = read(opened.get(), block.data(), std::min<uint64_t>(left, block.size()));
    if (count < 0) return file.set_failure(errno);
    if (count == 0) break;
    contents.add({block.data(), static_cast<size_t>(count)});
    left -= count;
    bytes_ += count;
  }
  file.set_hash(contents.finish());
}

void TreeWalk::hash_all(wire::TreePart& part) {
  std::atomic<int> next = 0;
  const auto work = [&] {
    std::vector<char> block(block_bytes);
    for (int index = 0; (index = next++) < part.entries_size();) {
      wire::TreeEntry& entry = *part.mutable_entries(index);
      if (S_ISREG(entry.mode())) hash(entry, block);
    }
  };
  std::vector<std::jthread> threads;
  for (int i = 1; i < readers; ++i) threads.emplace_back(work);
  work();
}

wire::TreePart TreeWalk::next_part(bool with_contents) {
  if (seen_ == 0) Refresher().refresh(root_);
  wire::TreePart part;
  while (!pending_.empty() && part.entries_size() < entries_in_a_part) {
    wire::TreeEntry& entry = *part.add_entries() = describe(pending_.back());
    pending_.pop_back();
    if (S_ISDIR(entry.mode())) descend(entry);
    if (!with_contents) bytes_ += entry.size();
  }
  if (with_contents) hash_all(part);
  part.MergeFrom(progress());
  part.set_last(pending_.empty());
  return part;
}

wire::TreePart TreeWalk::read_again(const std::vector<std::string>& paths) {
  // File times advance in ticks, and a change must be told from one just before the start.
  std::this_thread::sleep_until(started_ + std::chrono::milliseconds(50));
  const timespec start{
      std::chrono::system_clock::to_time_t(started_),
      std::chrono::nanoseconds(started_.time_since_epoch()).count() % 1'000'000'000};
  wire::TreePart part;
  Refresher refresher;
  for (const std::string& path : paths) {
    refresher.refresh(full(path));
    wire::TreeEntry& entry = *part.add_entries() = describe(path);
    struct stat folder{};
    if (entry.failure() == ENOENT && stat(parent_of(full(path)).c_str(), &folder) == 0)
      entry.set_folder_is_changing(std::tie(folder.st_ctim.tv_sec, folder.st_ctim.tv_nsec) >
                                   std::tie(start.tv_sec, start.tv_nsec));
    if (S_ISDIR(entry.mode()) && access(full(path).c_str(), R_OK) != 0) entry.set_failure(errno);
  }
  hash_all(part);
  part.MergeFrom(progress());
  part.set_last(true);
  return part;
}

}  // namespace beo

#include "lib/copy/sender.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "lib/base/error.h"
#include "lib/base/os/files.h"

namespace beo {
namespace {

// Creating a file costs a receiver as much as writing this much.
constexpr size_t cost_of_an_entry = 1024;

int64_t modified_ns_of(const struct stat& info) {
  return int64_t{info.st_mtim.tv_sec} * 1'000'000'000 + info.st_mtim.tv_nsec;
}

}  // namespace

std::string name_in_copy(const std::string& path) {
  std::string name = name_of(path);
  std::error_code failure;
  if (name == "." || name == "..") name = std::filesystem::canonical(path, failure).filename();
  if (name.empty()) throw Error(path + " has no name for a copy to take");
  return name;
}

CopySender::CopySender(const std::vector<std::string>& paths, bool makes_do) : makes_do_(makes_do) {
  std::set<std::string> names;
  for (const std::string& path : paths) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0) {
      cannot_read(path, errno);
      continue;
    }
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode) && paths.size() == 1)
      throw Error(path + " is neither a file nor a folder");
    const std::string name = name_in_copy(path);
    if (!names.insert(name).second)
      throw Error("two of the things to copy are named " + name, "copy a folder that holds both");
    list(path, name, info);
  }
  if (entries_.empty() && !unreadable_.empty()) throw Error("cannot read " + unreadable_[0]);
}

void CopySender::cannot_read(const std::string& source, int cause) {
  unreadable_.push_back(source + ": " + errno_text(cause));
  if (!makes_do_) throw Error("cannot read " + unreadable_.back());
}

void CopySender::list(const std::string& source, const std::string& path, const struct stat& info) {
  const mode_t mode = info.st_mode;
  if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) return skipped_.push_back(source);
  if (!S_ISLNK(mode) && access(source.c_str(), S_ISDIR(mode) ? R_OK | X_OK : R_OK) != 0)
    return cannot_read(source, errno);
  entries_.push_back({source, path, mode});
  if (S_ISREG(mode)) total_bytes_ += info.st_size;
  if (!S_ISDIR(mode)) {
    ++files_;
    return;
  }
  // Not list_folder, to which a folder that cannot be read is an empty one.
  std::error_code failure;
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator it(source, failure), end; !failure && it != end;
       it.increment(failure))
    names.push_back(it->path().filename());
  if (failure) return cannot_read(source, failure.value());
  for (const std::string& name : names) {
    const std::string inner = std::filesystem::path(source) / name;
    struct stat inner_info{};
    lstat(inner.c_str(), &inner_info) != 0 ? cannot_read(inner, errno)
                                           : list(inner, path + "/" + name, inner_info);
  }
}

wire::CopyPart CopySender::next_part() {
  wire::CopyPart part;
  part.set_total_bytes(total_bytes_);
  for (size_t bytes = 0; bytes < part_bytes && next_ < entries_.size();) {
    const Entry& entry = entries_[next_];
    wire::CopyPiece& piece = *part.add_pieces();
    if (!file_) begin(entry, piece);
    if (file_) read_on(entry, piece, part_bytes - bytes);
    if (!file_) ++next_;
    bytes += piece.data().size() + (piece.path().empty() ? 0 : cost_of_an_entry);
  }
  part.set_last(next_ == entries_.size());
  if (!part.last()) return part;
  total_bytes_ = sent_bytes_;
  part.mutable_skipped()->Assign(skipped_.begin(), skipped_.end());
  part.mutable_unreadable()->Assign(unreadable_.begin(), unreadable_.end());
  return part;
}

void CopySender::begin(const Entry& entry, wire::CopyPiece& piece) {
  piece.set_path(entry.path);
  piece.set_mode(entry.mode);
  if (S_ISLNK(entry.mode)) {
    std::error_code failure;
    piece.set_data(std::filesystem::read_symlink(entry.source, failure));
    if (failure) throw Error("cannot read " + entry.source + ": " + failure.message());
    if (lstat(entry.source.c_str(), &opened_) == 0) piece.set_modified_ns(modified_ns_of(opened_));
    return;
  }
  Fd opened = open_file(entry.source, O_RDONLY | O_NONBLOCK);
  fstat(opened.get(), &opened_);
  piece.set_modified_ns(modified_ns_of(opened_));
  if (S_ISREG(entry.mode)) file_ = std::move(opened);
}

void CopySender::read_on(const Entry& entry, wire::CopyPiece& piece, size_t most) {
  std::string& data = *piece.mutable_data();
  data.resize(most);
  const ssize_t count = read(file_.get(), data.data(), data.size());
  if (count < 0) throw_errno("cannot read " + entry.source);
  data.resize(count);
  data.shrink_to_fit();
  hash_.add(data);
  sent_bytes_ += count;
  if (count > 0) return;
  piece.set_hash(hash_.finish());
  struct stat now{};
  fstat(file_.get(), &now);
  if (modified_ns_of(now) != modified_ns_of(opened_) &&
      hash_of_start(file_.get(), lseek(file_.get(), 0, SEEK_CUR)) != piece.hash())
    throw Error(entry.source + " changed while it was being copied", "repeat the command");
  file_.reset();
}

}  // namespace beo

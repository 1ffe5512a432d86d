#include "lib/copy/receiver.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <ranges>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/units.h"
#include "lib/copy/file_hash.h"

namespace beo {
namespace {

constexpr std::string_view stage_prefix = ".beo-cp-";
// Set-id bits would lend the receiver's identity to what another machine sent.
constexpr mode_t kept_mode = 01777;
// Beyond this, one sync of the whole disk is cheaper than one for each file.
constexpr uint64_t most_synced_singly = 32;

std::atomic<int> receivers = 0;

// A receiver that was killed holds no lock. One that has only just begun does not either.
void remove_abandoned_stages(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(stage_prefix)) continue;
    const std::string path = folder + "/" + name;
    const Fd stage(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat info{};
    if (!stage || fstat(stage.get(), &info) != 0 || info.st_uid != geteuid()) continue;
    if (std::time(nullptr) - info.st_mtime > 60 && flock(stage.get(), LOCK_EX | LOCK_NB) == 0)
      remove_tree(path);
  }
}

std::array<timespec, 2> times_of(int64_t modified_ns) {
  const auto since_epoch = std::chrono::nanoseconds(modified_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_epoch);
  return {{{0, UTIME_OMIT}, {seconds.count(), static_cast<long>((since_epoch - seconds).count())}}};
}

}  // namespace

bool has_copy_under_way() { return receivers > 0; }

CopyReceiver::CopyReceiver(wire::Receive request) : request_(std::move(request)) {
  const std::string& folder = request_.folder();
  std::error_code failure;
  if (request_.make_folder()) std::filesystem::create_directories(folder, failure);
  if (failure) throw Error("cannot create " + folder + ": " + failure.message());
  remove_abandoned_stages(folder);
  std::string stage = target(std::string(stage_prefix) + "XXXXXX");
  if (mkdtemp(stage.data()) == nullptr) {
    const int cause = errno;
    throw Error("cannot write in " + folder + ": " + errno_text(cause),
                cause == ENOENT ? "a destination that ends with / is created as a folder" : "");
  }
  stage_ = stage;
  stage_lock_ = open_file(stage_, O_RDONLY | O_DIRECTORY);
  flock(stage_lock_.get(), LOCK_EX);
  ++receivers;
}

CopyReceiver::~CopyReceiver() {
  remove_tree(stage_);
  --receivers;
}

std::string CopyReceiver::target(const std::string& path) const {
  return std::filesystem::path(request_.folder()) / path;
}

std::string CopyReceiver::checked_path(std::string path) const {
  if (!request_.name().empty()) path.replace(0, path.find('/'), request_.name());
  const size_t slash = path.rfind('/');
  const std::string name = path.substr(slash + 1);
  if (name.empty() || name == "." || name == ".." || path.find('\0') != path.npos ||
      (slash != path.npos && !new_folders_.contains(path.substr(0, slash))))
    throw Error("the copy was garbled on its way");
  return path;
}

void CopyReceiver::take(const wire::CopyPart& part) {
  if (bytes_ == 0 && part.total_bytes() > free_bytes(stage_)) {
    throw Error(
        fmt::format("{} has no room for {}", request_.folder(), format_size(part.total_bytes())),
        "free some space; what a copy replaces stays until the copy is whole");
  }
  for (const wire::CopyPiece& piece : part.pieces()) {
    if (piece.path().empty() != static_cast<bool>(file_))
      throw Error("the copy was garbled on its way");
    if (!piece.path().empty()) begin(piece);
    if (!file_) continue;
    if (!write_all(file_.get(), piece.data())) throw_errno("cannot write " + target(entry_.path()));
    bytes_ += piece.data().size();
    if (!piece.hash().empty()) end_file(piece.hash());
  }
  if (part.last() && file_) throw Error("the copy was garbled on its way");
  if (part.last()) commit();
}

void CopyReceiver::begin(const wire::CopyPiece& piece) {
  const std::string path = checked_path(piece.path());
  const std::string draft = staged(path);
  bool is_made = false;
  if (S_ISDIR(piece.mode())) {
    is_made = mkdir(draft.c_str(), 0700) == 0 &&
              chmod(draft.c_str(), (piece.mode() & kept_mode) | 0700) == 0;
    folders_.push_back({path, piece.mode() & kept_mode, piece.modified_ns()});
    new_folders_.insert(path);
  } else if (S_ISLNK(piece.mode())) {
    is_made = symlink(piece.data().c_str(), draft.c_str()) == 0;
    ++files_;
  } else {
    entry_.set_path(path);
    entry_.set_mode(piece.mode() & kept_mode);
    entry_.set_modified_ns(piece.modified_ns());
    file_.reset(open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    is_made = static_cast<bool>(file_);
  }
  if (!is_made) throw_errno("cannot write " + target(path));
}

void CopyReceiver::end_file(const std::string& hash) {
  const std::string path = target(entry_.path());
  if (++files_ <= most_synced_singly && fdatasync(file_.get()) != 0)
    throw_errno("cannot write " + path);
  FileHash written;
  std::array<char, 65536> block;
  off_t offset = 0;
  for (ssize_t count = 0; (count = pread(file_.get(), block.data(), block.size(), offset)) > 0;
       offset += count)
    written.add({block.data(), static_cast<size_t>(count)});
  if (written.finish() != hash)
    throw Error(path + " does not read back as it was sent",
                "check that machine's disk and memory");
  if (fchmod(file_.get(), entry_.mode()) != 0) throw_errno("cannot set the mode of " + path);
  futimens(file_.get(), times_of(entry_.modified_ns()).data());
  if (close(file_.release()) != 0) throw_errno("cannot write " + path);
}

// A folder that exists is merged into, and keeps its mode.
void CopyReceiver::plan_moves(const std::string& path, Paths& moves) {
  const std::string goal = target(path);
  const bool is_folder = new_folders_.contains(path);
  struct stat there{};
  struct stat draft{};
  const bool exists = lstat(goal.c_str(), &there) == 0;
  if (exists && S_ISDIR(there.st_mode) != is_folder)
    throw Error(goal + (is_folder ? " exists, and is no folder" : " is a folder"));
  if (!exists || !is_folder) return moves.push_back(path);
  const Paths names = list_folder(staged(path));
  if (!names.empty() && access(goal.c_str(), W_OK | X_OK) != 0) {
    // A read-only folder of an earlier copy is opened for the moment.
    if (there.st_uid != geteuid()) throw_errno("cannot write in " + goal);
    std::ranges::find(folders_, path, &Folder::path)->mode = there.st_mode & 07777;
    moves.push_back(path + "/");
  } else {
    new_folders_.erase(path);
  }
  if (!names.empty() && stat(stage_.c_str(), &draft) == 0 && draft.st_dev != there.st_dev)
    throw Error(goal + " is on another file system", "copy into it with a command of its own");
  for (const std::string& name : names) plan_moves(path + "/" + name, moves);
}

void CopyReceiver::commit() {
  if (files_ > most_synced_singly && syncfs(stage_lock_.get()) != 0)
    throw_errno("cannot write in " + request_.folder());
  Paths moves;
  for (const std::string& name : list_folder(stage_)) plan_moves(name, moves);
  for (const std::string& path : moves) {
    const bool worked = path.ends_with('/')
                            ? chmod(target(path).c_str(), 0700) == 0
                            : rename(staged(path).c_str(), target(path).c_str()) == 0;
    if (!worked) throw_errno("the copy is only partly in place: cannot replace " + target(path));
  }
  for (const Folder& folder : std::views::reverse(folders_)) {
    if (!new_folders_.contains(folder.path)) continue;
    chmod(target(folder.path).c_str(), folder.mode);
    utimensat(AT_FDCWD, target(folder.path).c_str(), times_of(folder.modified_ns).data(), 0);
  }
  remove_tree(stage_);
  fsync(Fd(open(request_.folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

}  // namespace beo

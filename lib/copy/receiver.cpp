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
#include "lib/base/os/file_hash.h"
#include "lib/base/os/files.h"
#include "lib/base/units.h"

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

void check_replaceable(const std::string& path, const struct stat& info) {
  if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
    throw Error(path + " exists, and is no ordinary file");
  struct stat folder{};
  const uid_t self = geteuid();
  if (self != 0 && info.st_uid != self && stat(folder_of(path).c_str(), &folder) == 0 &&
      (folder.st_mode & S_ISVTX) != 0 && folder.st_uid != self)
    throw Error(path + " belongs to another user");
}

std::array<timespec, 2> times_of(int64_t modified_ns) {
  const auto since_epoch = std::chrono::nanoseconds(modified_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_epoch);
  return {{{0, UTIME_OMIT}, {seconds.count(), static_cast<long>((since_epoch - seconds).count())}}};
}

}  // namespace

bool has_copy_under_way() { return receivers > 0; }

// A folder that exists is staged inside itself: its parent may be root's, or another file system.
CopyReceiver::CopyReceiver(wire::Receive request) : request_(std::move(request)) {
  std::error_code absent;
  is_inside_ =
      request_.is_one_folder() && std::filesystem::is_directory(target(request_.name()), absent);
  if (is_inside_) request_.set_folder(target(request_.name()));
  open_stage();
}

void CopyReceiver::open_stage() {
  const std::string& folder = request_.folder();
  for (std::string path = folder; request_.make_folder() && !file_exists(path);
       path = folder_of(path))
    made_.push_back(path);
  std::error_code failure;
  if (!made_.empty()) std::filesystem::create_directories(folder, failure);
  if (failure) throw Error("cannot create " + folder + ": " + failure.message());
  struct stat info{};
  if (is_inside_ && stat(folder.c_str(), &info) == 0 && !request_.only_contents())
    chmod(folder.c_str(), info.st_mode | 0700);  // an earlier copy may have left it read-only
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
  for (const std::string& folder : made_) rmdir(folder.c_str());
  --receivers;
}

std::string CopyReceiver::target(const std::string& path) const {
  return std::filesystem::path(request_.folder()) / path;
}

std::string CopyReceiver::checked_path(std::string path) const {
  if (is_inside_) {
    path.erase(0, path.find('/') + 1);
  } else if (!request_.name().empty()) {
    path.replace(0, path.find('/'), request_.name());
  }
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
  if (is_inside_ && piece.path().find('/') == std::string::npos) {
    if (!request_.only_contents())
      folders_.push_back({".", piece.mode() & kept_mode, piece.modified_ns()});
    return;
  }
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
    utimensat(AT_FDCWD, draft.c_str(), times_of(piece.modified_ns()).data(), AT_SYMLINK_NOFOLLOW);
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
  if (hash_of_start(file_.get(), lseek(file_.get(), 0, SEEK_END)) != hash)
    throw Error(path + " does not read back as it was sent",
                "check that machine's disk and memory");
  if (fchmod(file_.get(), entry_.mode()) != 0) throw_errno("cannot set the mode of " + path);
  futimens(file_.get(), times_of(entry_.modified_ns()).data());
  if (close(file_.release()) != 0) throw_errno("cannot write " + path);
}

// A folder that exists is merged into. A move that ends with a slash only makes one writable.
void CopyReceiver::plan_moves(const std::string& path, Paths& moves) {
  const std::string goal = target(path);
  const bool is_folder = new_folders_.contains(path);
  struct stat there{};
  if (lstat(goal.c_str(), &there) != 0) return moves.push_back(path);
  if (S_ISDIR(there.st_mode) != is_folder)
    throw Error(goal + (is_folder ? " exists, and is no folder" : " is a folder"));
  if (!is_folder) {
    check_replaceable(goal, there);
    return moves.push_back(path);
  }
  const Paths names = list_folder(staged(path));
  if (names.empty()) return;
  if (access(goal.c_str(), W_OK | X_OK) != 0) {
    if (there.st_uid != geteuid()) throw_errno("cannot write in " + goal);
    moves.push_back(path + "/");
  }
  struct stat draft{};
  if (fstat(stage_lock_.get(), &draft) == 0 && draft.st_dev != there.st_dev)
    throw Error(goal + " is on another file system", "copy that folder with a command of its own");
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
    if (!worked)
      throw_errno((&path == moves.data() ? "" : "only a part is in place: ") +
                  ("cannot replace " + target(path)));
  }
  remove_tree(stage_);
  made_.clear();
  for (const Folder& folder : std::views::reverse(folders_)) {
    chmod(target(folder.path).c_str(), folder.mode);
    utimensat(AT_FDCWD, target(folder.path).c_str(), times_of(folder.modified_ns).data(), 0);
  }
  fsync(Fd(open(request_.folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

wire::Location locate(const wire::Locate& request, const MountTable& mounts) {
  wire::Location location;
  const std::string path = mounts.resolve(request.path());
  location.set_path(path);
  for (const std::string& share : request.shares()) {
    const std::string real = mounts.resolve(share);
    if (!is_under(path, real)) continue;
    location.set_share(share);
    location.set_path(share + path.substr(real.size()));
  }
  const MountEntry mount = mounts.mount_of(path);
  if (location.share().empty() && mount.is_remote())
    location.set_remote(mount.source + " " + mount.root + " " + path.substr(mount.point.size()));
  std::error_code absent;
  if (request.look_anyway() || (location.share().empty() && location.remote().empty()))
    location.set_is_folder(std::filesystem::is_directory(path, absent));
  return location;
}

}  // namespace beo

#include "lib/share/token.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/os/files.h"
#include "lib/base/random.h"
#include "lib/diagnosis/findings/clocks.h"
#include "lib/share/fresh.h"
#include "lib/system/mounts.h"

namespace beo {
namespace {

constexpr const char* token_name = "/token";
constexpr size_t folders_searched = 2000;
constexpr time_t abandoned_after_seconds = 600;
constexpr int cache_tries = 10;

// NFS may report a full disk or a spent quota only at the sync or the close.
int write_new(const std::string& path, const std::string& content) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file || !write_all(file.get(), content)) return errno;
  if (fdatasync(file.get()) != 0 && errno != EINVAL) return errno;
  return close(file.release()) == 0 ? 0 : errno;
}

int read_and_compare(const std::string& path, const std::string& content) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 64> block{};
  const ssize_t count = file ? read(file.get(), block.data(), block.size()) : -1;
  if (count < 0) return errno;
  return std::string_view(block.data(), count) == content ? 0 : EBADMSG;
}

int lock(const Fd& file) {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file.get(), F_SETLK, &whole) == 0) return 0;
  return errno == EACCES ? EAGAIN : errno;
}

// Not recursive: a check writes only files. A slow node may add its reply meanwhile.
void remove_token_folder(const std::string& folder) {
  for (int tries = 0; tries < 5; ++tries) {
    for (const auto& name : list_folder(folder)) unlink((folder + "/" + name).c_str());
    if (rmdir(folder.c_str()) == 0 || errno != ENOTEMPTY) return;
  }
}

bool is_own_folder(const std::string& path, struct stat& info) {
  return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid();
}

// What a check left when the power went.
void sweep(const std::string& place, time_t server_now) {
  for (const auto& name : list_folder(place)) {
    struct stat info{};
    if (name.starts_with(token_folder_prefix) && is_own_folder(place + "/" + name, info) &&
        server_now - info.st_mtime > abandoned_after_seconds) {
      remove_token_folder(place + "/" + name);
    }
  }
}

// The share's top is often root's. Then it is the user's own folder, one or two levels down.
std::optional<std::string> writable_place(const std::string& share, uint64_t device) {
  const auto is_writable = [](const std::string& path) {
    return access(path.c_str(), W_OK | X_OK) == 0;
  };
  if (is_writable(share) || errno == EROFS) return share;
  std::optional<std::string> anothers;
  std::vector<std::string> level{share};
  size_t searched = 0;
  for (int depth = 0; depth < 2; ++depth) {
    std::vector<std::string> below;
    for (const std::string& folder : level) {
      for (const auto& name : list_folder(folder)) {
        if (++searched > folders_searched) return anothers;
        std::string path = folder + "/" + name;
        struct stat info{};
        const bool is_own = is_own_folder(path, info);
        // Another file system below the share need not be exported with it.
        if (!S_ISDIR(info.st_mode) || info.st_dev != device || name.starts_with('.')) continue;
        if (is_own && is_writable(path)) return path;
        if (!anothers && is_writable(path)) anothers = path;
        below.push_back(path);
      }
    }
    level = std::move(below);
  }
  return anothers;
}

int measure(const std::string& path, wire::ShareLook& look) {
  // The final dot wakes an automount. Of these calls only statvfs is never answered from a cache.
  const std::string inside = path + "/.";
  struct stat root{};
  struct statvfs disk{};
  if (stat(inside.c_str(), &root) != 0 || statvfs(inside.c_str(), &disk) != 0) return errno;
  look.set_device(root.st_dev);
  look.set_inode(root.st_ino);
  look.set_read_only((disk.f_flag & ST_RDONLY) != 0);
  look.set_noexec((disk.f_flag & ST_NOEXEC) != 0);
  look.set_bytes(uint64_t{disk.f_blocks} * disk.f_frsize);
  look.set_free_bytes(uint64_t{disk.f_bavail} * disk.f_frsize);
  look.set_inodes(disk.f_files);
  look.set_free_inodes(disk.f_favail);

  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(inside.c_str()), closedir);
  if (!listing) return errno == EACCES ? 0 : errno;  // it may still be passed through
  int names = 0;
  errno = 0;
  while (names <= 2 && readdir(listing.get()) != nullptr) ++names;
  look.set_empty(names <= 2);
  return errno;
}

}  // namespace

PlantedToken::PlantedToken(const std::string& share) {
  report_.mutable_token()->set_share(share);
  const wire::ShareLook& look = *report_.mutable_look() = look_at_share(share);
  if (look.failure() != 0) return;
  const auto place = writable_place(share, look.device());
  report_.set_failure(place ? plant_in(*place) : EACCES);
}

int PlantedToken::plant_in(const std::string& place) {
  const std::string folder = place + "/" + std::string(token_folder_prefix) + random_hex();
  const std::string content = random_hex();
  const int64_t before = unix_millis();
  if (mkdir(folder.c_str(), 0700) != 0) return errno;
  if (const int failure = write_new(folder + token_name, content)) {
    remove_token_folder(folder);
    return failure;
  }
  report_.mutable_token()->set_folder(folder);
  report_.mutable_token()->set_content(content);

  locked_ = Fd(open((folder + token_name).c_str(), O_RDWR | O_CLOEXEC));
  report_.set_lock_failure(locked_ ? lock(locked_) : errno);
  struct stat written{};
  if (fstat(locked_.get(), &written) != 0) return 0;
  // Some file systems keep only whole seconds, or pairs of them.
  const int64_t stamp = written.st_mtim.tv_sec * 1000 + written.st_mtim.tv_nsec / 1'000'000;
  const int64_t coarseness = written.st_mtim.tv_nsec == 0 ? 2000 : 0;
  report_.set_server_ahead_ms(distance_from(stamp, before - coarseness, unix_millis()));
  sweep(place, written.st_mtime);
  return 0;
}

PlantedToken::~PlantedToken() {
  locked_.reset();  // or NFS would only rename the file
  if (!report_.token().folder().empty()) remove_token_folder(report_.token().folder());
}

wire::Collected PlantedToken::collect() const {
  wire::Collected collected;
  const std::string& folder = report_.token().folder();
  for (const auto& name : list_folder(folder)) {
    const std::string path = folder + "/" + name;
    struct stat info{};
    if (lstat(path.c_str(), &info) == 0 && read_and_compare(path, name) == 0) {
      (*collected.mutable_owners())[name] = info.st_uid;
    }
  }
  return collected;
}

wire::Visited visit_token(const wire::Token& token) {
  wire::Visited visited;
  const wire::ShareLook& look = *visited.mutable_look() = look_at_share(token.share());
  if (look.failure() != 0 || token.folder().empty()) return visited;

  const std::string path = token.folder() + token_name;
  Refresher().refresh(path);
  int failure = read_and_compare(path, token.content());
  for (int tries = 1; failure == ENOENT && look.remote() && tries < cache_tries; ++tries) {
    std::this_thread::sleep_for(Millis(100));
    Refresher::insist(path);
    failure = read_and_compare(path, token.content());
  }
  visited.set_read_failure(failure);
  if (failure != 0) return visited;

  visited.set_reply(random_hex());
  visited.set_write_failure(write_new(token.folder() + "/" + visited.reply(), visited.reply()));
  return visited;
}

wire::LockTried try_token_lock(const wire::Token& token) {
  wire::LockTried tried;
  const Fd file(open((token.folder() + token_name).c_str(), O_RDWR | O_CLOEXEC));
  tried.set_failure(file ? lock(file) : errno);
  return tried;
}

wire::ShareLook look_at_share(const std::string& path) {
  wire::ShareLook look;
  look.set_uid(geteuid());
  look.set_failure(measure(path, look));
  const MountTable mounts = MountTable::of_this_machine();
  const MountEntry mount = mounts.mount_of(mounts.resolve(path));
  look.set_mount_point(mount.point);
  look.set_mount_type(mount.type);
  look.set_mount_source(mount.source);
  look.set_remote(mount.is_remote());
  return look;
}

}  // namespace beo

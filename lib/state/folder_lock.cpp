// A POSIX record lock is the only kind whose holder the kernel names, and which a forked child
// stuck on a hung share does not keep alive. Its price is that a process loses the lock by closing
// any descriptor of the file, so the files locked here are remembered and never opened again.
#include "lib/state/folder_lock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "lib/base/error.h"
#include "lib/base/os/files.h"

namespace beo {
namespace {

constexpr Millis kill_patience{5000};

struct Claim {
  int fd;
  pid_t pid;  // a forked child has the list but not the locks
};

struct Claims {
  std::mutex mutex;
  std::vector<Claim> list;
};

// Never destroyed, since a static FolderLock may outlive any other static.
Claims& claims() {
  static auto* const all = new Claims;
  return *all;
}

bool is_file(int fd, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(fd, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool claimed_here(const std::string& path) {
  return std::ranges::any_of(claims().list, [&](const Claim& claim) {
    return claim.pid == getpid() && is_file(claim.fd, path);
  });
}

bool ends_within(const Fd& process, Millis patience) {
  const Time deadline = Clock::now() + patience;
  pollfd ended{process.get(), POLLIN, 0};
  for (;;) {
    const auto left = std::max(std::chrono::ceil<Millis>(deadline - Clock::now()), Millis(0));
    const int ready = poll(&ended, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

// By number, because glibc's wrappers are newer than the glibc that a node must have.
void send_signal(const Fd& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

}  // namespace

FolderLock& FolderLock::operator=(FolderLock&& other) noexcept {
  std::swap(file_, other.file_);
  std::swap(folder_, other.folder_);
  return *this;
}

FolderLock::~FolderLock() {
  if (!file_) return;
  const std::lock_guard guard(claims().mutex);
  std::erase_if(claims().list, [&](const Claim& claim) { return claim.fd == file_.get(); });
  file_.reset();
}

std::optional<FolderLock> claim_folder(const std::string& folder) {
  const std::string path = folder + "/lock";
  const std::lock_guard guard(claims().mutex);
  if (claimed_here(path)) return std::nullopt;
  for (;;) {
    make_folders(folder);
    Fd file = open_file(path, O_RDWR | O_CREAT);
    struct flock whole{.l_type = F_WRLCK};
    if (fcntl(file.get(), F_SETLK, &whole) != 0) {
      if (errno == EAGAIN || errno == EACCES) return std::nullopt;
      throw_errno("cannot lock " + path);
    }
    if (!is_file(file.get(), path)) continue;  // the last holder removed it on its way out

    // For people to read. A full disk must not keep a daemon from starting.
    if (ftruncate(file.get(), 0) == 0) (void)write_all(file.get(), std::to_string(getpid()) + "\n");
    // systemd-tmpfiles spares a folder that is locked.
    Fd spared = open_file(folder, O_RDONLY | O_DIRECTORY);
    flock(spared.get(), LOCK_SH | LOCK_NB);
    claims().list.push_back({file.get(), getpid()});
    return std::make_optional<FolderLock>(std::move(file), std::move(spared));
  }
}

Fd take_turn(const std::string& folder) {
  Fd turn = open_file(folder, O_RDONLY | O_DIRECTORY);
  while (flock(turn.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  if (!is_file(turn.get(), folder)) throw Error(folder + " was removed just now", "try again");
  return turn;
}

std::optional<pid_t> folder_holder(const std::string& folder) {
  const std::string path = folder + "/lock";
  const std::lock_guard guard(claims().mutex);
  if (claimed_here(path)) return getpid();
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock whole{.l_type = F_WRLCK};
  if (!file || fcntl(file.get(), F_GETLK, &whole) != 0 || whole.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return whole.l_pid;
}

bool stop_holder(const std::string& folder, Millis deadline) {
  for (;;) {
    const auto pid = folder_holder(folder);
    if (!pid) return true;
    if (*pid <= 0 || *pid == getpid()) return false;
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, *pid, 0)));
    if (folder_holder(folder) != pid) continue;  // the number may have been reused
    if (!process) return false;
    send_signal(process, SIGTERM);
    if (ends_within(process, deadline)) return true;
    send_signal(process, SIGKILL);
    return ends_within(process, kill_patience);
  }
}

}  // namespace beo

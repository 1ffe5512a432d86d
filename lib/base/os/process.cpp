#include "lib/base/os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr std::array ignored_by_daemons{SIGPIPE, SIGXFSZ};

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// posix_spawn does not copy the caller's memory, as fork would. Returns an errno.
int start(const Spawn& request, pid_t& pid) {
  const int count = std::max(3, static_cast<int>(request.descriptors.size()));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Fd> moved;  // out of the way, since one may hold the number that another is to get
  for (int target = 0; target < count; ++target) {
    const int source =
        std::cmp_less(target, request.descriptors.size()) ? request.descriptors[target] : -1;
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    } else if (moved.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count))) {
      posix_spawn_file_actions_adddup2(&actions, moved.back().get(), target);
    } else {
      posix_spawn_file_actions_destroy(&actions);
      return EMFILE;
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  posix_spawn_file_actions_addchdir_np(&actions, request.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // sigfillset leaves out glibc's own two, which the child would then ignore.
  std::memset(&signals, 0xff, sizeof signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int cause =
      posix_spawn(&pid, request.program.c_str(), &actions, &attributes,
                  exec_array(request.argv).data(), exec_array(request.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

void check_start(const Spawn& request, int cause) {
  if (cause != 0) throw Error("cannot start " + request.program + ": " + errno_text(cause));
}

}  // namespace

pid_t spawn(const Spawn& request) {
  pid_t pid = 0;
  check_start(request, start(request, pid));
  return pid;
}

void spawn_daemon(const Spawn& request) {
  pid_t pid = fork();
  if (pid == 0) _exit(start(request, pid));
  check_start(request, pid < 0 ? errno : WEXITSTATUS(wait_for(pid)));
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

void arrange_descriptors(std::vector<int>& descriptors) {
  const int count = static_cast<int>(descriptors.size());
  // Move all out of the way first: a source may hold the number that another is to get.
  for (int& fd : descriptors) {
    if (fd >= 0) fd = fcntl(fd, F_DUPFD, count);
  }
  const int null = fcntl(open("/dev/null", O_RDWR), F_DUPFD, count);
  for (int target = 0; target < count; ++target) {
    dup2(descriptors[target] >= 0 ? descriptors[target] : null, target);
  }
  close_from(count);
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  unblock_signals();
}

void reset_daemon_signals() {
  for (const int number : ignored_by_daemons) signal(number, SIG_DFL);
  unblock_signals();
}

std::vector<char*> exec_array(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<std::string> own_variables(const std::vector<std::string>& prefixes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto starts_it = [&](const std::string& it) {
      return std::string_view(*entry).starts_with(it);
    };
    if (std::ranges::any_of(prefixes, starts_it)) entries.emplace_back(*entry);
  }
  return entries;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() { return read_value("/proc/sys/kernel/random/boot_id"); }

void keep_heap_warm() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

void prepare_daemon() {
  keep_heap_warm();
  umask(077);
  for (const int number : ignored_by_daemons) signal(number, SIG_IGN);
  for (const auto resource :
       {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA}) {
    raise_to_hard_limit(resource);
  }
}

void raise_to_hard_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(resource, &limit);
}

Captured capture(const std::vector<std::string>& argv, const std::vector<std::string>& environment,
                 size_t most_bytes) {
  Pipe pipe = make_pipe();
  const auto words = exec_array(argv);
  const auto variables = exec_array(environment);
  std::vector<int> descriptors{-1, pipe.write.get(), pipe.write.get()};
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start " + argv[0]);
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    arrange_descriptors(descriptors);
    execve(words[0], words.data(), variables.data());
    _exit(exit_code::not_found);
  }
  pipe.write.reset();
  std::string text = read_all(pipe.read.get(), "the output of " + argv[0], most_bytes);
  return {wait_for(pid), std::move(text)};
}

std::optional<int> parse_signal(std::string_view text) {
  if (const auto number = parse_integer(text)) {
    return *number > 0 && *number < NSIG ? std::optional<int>(*number) : std::nullopt;
  }
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  if (name.starts_with("SIG")) name.erase(0, 3);
  for (int number = 1; number < NSIG; ++number) {
    const char* const known = sigabbrev_np(number);
    if (known != nullptr && name == known) return number;
  }
  return std::nullopt;
}

std::string describe_signal(int number) {
  const char* const name = sigabbrev_np(number);
  if (name == nullptr) return fmt::format("signal {}", number);
  return fmt::format("signal {} (SIG{}, {})", number, name, sigdescr_np(number));
}

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) return "was killed by " + describe_signal(WTERMSIG(status));
  return fmt::format("exited with code {}", WEXITSTATUS(status));
}

}  // namespace beo

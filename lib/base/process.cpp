#include "lib/base/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

[[noreturn]] void report_errno(int fd) {
  const int cause = errno;
  [[maybe_unused]] const ssize_t ignored = write(fd, &cause, sizeof cause);
  _exit(exit_code::not_found);
}

pid_t start(const Spawn& request, bool orphan) {
  const auto argv = exec_array(request.argv);
  const auto environment = exec_array(request.environment);
  Pipe verdict = make_pipe();
  std::vector<int> descriptors = request.descriptors;
  descriptors.resize(std::max<size_t>(descriptors.size(), 3), -1);
  const int verdict_fd = static_cast<int>(descriptors.size());
  descriptors.push_back(verdict.write.get());

  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start " + request.program);
  if (pid == 0) {
    if (const pid_t grandchild = orphan ? fork() : 0; grandchild != 0) {
      if (grandchild < 0) report_errno(verdict.write.get());
      _exit(0);
    }
    setsid();
    reset_signals();
    arrange_descriptors(descriptors);
    fcntl(verdict_fd, F_SETFD, FD_CLOEXEC);
    if (chdir(request.directory.c_str()) == 0) {
      execve(request.program.c_str(), argv.data(), environment.data());
    }
    report_errno(verdict_fd);
  }

  verdict.write.reset();
  int cause = 0;
  while (read(verdict.read.get(), &cause, sizeof cause) < 0 && errno == EINTR) continue;
  if (orphan || cause != 0) wait_for(pid);
  if (cause != 0) throw Error("cannot start " + request.program + ": " + errno_text(cause));
  return pid;
}

}  // namespace

pid_t spawn(const Spawn& request) { return start(request, false); }

void spawn_daemon(const Spawn& request) { start(request, true); }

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
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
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

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() {
  return std::string(trim(try_read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

void prepare_daemon() {
  umask(077);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  for (const auto resource :
       {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

}  // namespace beo

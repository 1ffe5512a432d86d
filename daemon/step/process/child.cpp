#include "daemon/step/process/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "daemon/step/process/descendants.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/os/process.h"

namespace beo::step {
namespace {

void complain(const std::string& what) {
  std::ignore = write_all(STDERR_FILENO, fmt::format("beoctl: {}: {}\n", what, errno_text(errno)));
}

// As far as this node's hard limits allow.
void set_limits(const wire::Command& caller) {
  for (const auto& wanted : caller.limits()) {
    rlimit limit{};
    if (getrlimit(wanted.resource(), &limit) != 0) continue;
    if (limit.rlim_cur == wanted.soft() && limit.rlim_max == wanted.hard()) continue;
    limit.rlim_max = std::min<uint64_t>(limit.rlim_max, wanted.hard());
    limit.rlim_cur = std::min<uint64_t>(limit.rlim_max, wanted.soft());
    setrlimit(wanted.resource(), &limit);
  }
}

// hwloc chose these CPUs in the agent. Loading it again here would cost more than the whole launch.
void bind_to(const std::vector<uint32_t>& cpus) {
  if (cpus.empty()) return;
  std::vector<cpu_set_t> mask(std::ranges::max(cpus) / CPU_SETSIZE + 1);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const uint32_t cpu : cpus) CPU_SET_S(cpu, bytes, mask.data());
  // The CPUs may have been taken offline. The rank is better off unbound than not run.
  std::ignore = sched_setaffinity(0, bytes, mask.data());
}

[[noreturn]] void become(const Child& child, const std::vector<std::string>& variables) {
  auto argv = exec_array(child.argv);
  auto environment = exec_array(variables);
  std::vector<int> descriptors(child.stdio.begin(), child.stdio.end());
  if (child.pmi >= 0) descriptors.push_back(child.pmi);
  arrange_descriptors(descriptors);
  if (child.pmi >= 0) {
    dup2(3, pmi_descriptor);
    close(3);
  }
  if (child.controlling_terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  bind_to(child.cpus);
  if (!child.cgroup.empty()) {
    const Fd members(open((child.cgroup + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
    if (!write_all(members.get(), "0"))
      complain("--mem is not enforced: cannot join " + child.cgroup);
  }
  if (child.caller != nullptr) {
    if (chdir(child.caller->directory().c_str()) != 0 && child.needs_directory) {
      complain("cannot enter " + child.caller->directory());
      _exit(exit_code::refused);
    }
    umask(child.caller->umask());
    set_limits(*child.caller);
  }
  if (child.mark != 0) set_mark(child.mark);
  environ = environment.data();  // execvp searches this PATH
  // The NFS server may hold a freshly linked program open for a moment.
  for (int tries = 0; execvp(argv[0], argv.data()) != 0 && errno == ETXTBSY && tries < 20;
       ++tries) {
    std::this_thread::sleep_for(Millis(50));
  }
  if (errno == ENOENT && child.searches_directory) execv(argv[0], argv.data());
  const int code = errno == ENOENT ? exit_code::not_found : exit_code::not_executable;
  complain("cannot run " + child.argv[0]);
  _exit(code);
}

}  // namespace

std::string system_program(const std::string& name) {
  for (const std::string folder : {"/usr/local/bin/", "/usr/bin/"}) {
    if (access((folder + name).c_str(), X_OK) == 0) return folder + name;
  }
  return "/bin/" + name;
}

pid_t fork_child() {
  const pid_t pid = _Fork();  // a step has one thread, and so no locks for fork() to tend
  if (pid < 0) throw_errno("cannot start a process on {host}");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    reset_daemon_signals();
  }
  return pid;
}

Fd watch_signals() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&watched, number);
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  return Fd(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
}

pid_t start_child(const Child& child) { return start_child(child, child.environment); }

pid_t start_child(const Child& child, const std::vector<std::string>& environment) {
  const pid_t pid = fork_child();
  if (pid == 0) become(child, environment);
  return pid;
}

}  // namespace beo::step

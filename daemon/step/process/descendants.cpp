#include "daemon/step/process/descendants.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {
namespace {

struct Stat {
  std::string name;
  pid_t parent = 0;
};

Stat stat_of(pid_t pid) {
  const std::string text = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos) return {};
  const auto fields = split_words(std::string_view(text).substr(close + 1));
  if (fields.size() < 2) return {};
  return {text.substr(open + 1, close - open - 1),
          static_cast<pid_t>(parse_integer(fields[1]).value_or(0))};
}

template <typename Names>
std::vector<pid_t> pids_among(const Names& names) {
  std::vector<pid_t> pids;
  for (const auto& name : names) {
    if (const auto pid = parse_integer(name)) pids.push_back(static_cast<pid_t>(*pid));
  }
  return pids;
}

bool kill_if_marked(pid_t pid, const std::string& mark) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  const std::string environment = try_read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  return std::ranges::count(split(environment, '\0'), mark) > 0 &&
         syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0) == 0;
}

bool handles(pid_t pid, int signal) {
  constexpr std::string_view key = "\nSigCgt:\t";
  const std::string status = try_read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const size_t at = status.find(key);
  if (at == std::string::npos) return false;
  const uint64_t caught = strtoull(&status[at + key.size()], nullptr, 16);
  const auto catches = [&](int number) { return ((caught >> (number - 1)) & 1) != 0; };
  // With an EXIT trap, bash catches every fatal signal, only to clean up and die of it.
  return catches(signal) && !(catches(SIGSYS) && catches(SIGVTALRM) && catches(SIGXFSZ));
}

std::vector<pid_t> children_of(pid_t parent) {
  if (const auto list = try_read_file(fmt::format("/proc/{0}/task/{0}/children", parent)))
    return pids_among(split_words(*list));
  auto pids = pids_among(list_folder("/proc"));  // a kernel without CONFIG_PROC_CHILDREN
  std::erase_if(pids, [&](pid_t pid) { return stat_of(pid).parent != parent; });
  return pids;
}

bool signal_handlers_below(pid_t parent, int signal) {
  bool found = false;
  for (const pid_t pid : children_of(parent)) {
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (stat_of(pid).parent != parent) continue;  // its id has been reused
    found |= handles(pid, signal)
                 ? syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0) == 0
                 : signal_handlers_below(pid, signal);
  }
  return found;
}

}  // namespace

std::vector<pid_t> children() { return children_of(getpid()); }

std::vector<pid_t> children_of_session(pid_t session, uint64_t mark) {
  std::vector<pid_t> found = children();
  std::erase_if(found, [&](pid_t pid) {
    rlimit limit{};
    return pid != session && getsid(pid) != session &&
           !(mark != 0 && prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) == 0 &&
             limit.rlim_cur == mark);
  });
  return found;
}

// Linux has not used this limit since 2.4, and unlike a variable it can be read without waiting
// for a process that hangs.
void set_mark(uint64_t mark) {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = mark;
  setrlimit(RLIMIT_LOCKS, &limit);
}

std::vector<pid_t> with_descendants(std::vector<pid_t> family) {
  for (size_t i = 0; i < family.size(); ++i) {
    for (const std::string& thread : list_folder(fmt::format("/proc/{}/task", family[i]))) {
      const auto list = try_read_file(fmt::format("/proc/{}/task/{}/children", family[i], thread));
      std::ranges::copy(list ? pids_among(split_words(*list)) : children_of(family[i]),
                        std::back_inserter(family));
      if (!list) break;
    }
  }
  return family;
}

pid_t parent_of_process(pid_t pid) { return stat_of(pid).parent; }

void signal_handlers(pid_t child, int signal) {
  if (handles(child, signal) || !signal_handlers_below(child, signal)) kill(child, signal);
}

void signal_child(pid_t child, int signal) {
  kill(getpgid(child) == child ? -child : child, signal);
}

std::string name_processes(const std::vector<pid_t>& pids) {
  if (pids.empty()) return "";
  return fmt::format("`{}`{}", printable(stat_of(pids[0]).name),
                     pids.size() > 1 ? fmt::format(" and {} more", pids.size() - 1) : "");
}

bool is_of_beoctl(pid_t pid) {
  const std::string name = stat_of(pid).name;
  return name == "beoctl" || name.starts_with("beo-");
}

std::string describe_children() {
  const auto pids = children();
  if (pids.empty()) return "a process cannot be killed";
  const Stat stat = stat_of(pids[0]);
  std::string text =
      fmt::format("process {} ({}) {}", pids[0], printable(stat.name),
                  kill(pids[0], 0) != 0 ? "belongs to another user" : "is stuck in the kernel");
  if (pids.size() > 1) text += fmt::format(", and {} more remain", pids.size() - 1);
  return text;
}

void kill_descendants() {
  for (Millis pause{1};; pause = std::min(pause + Millis(1), Millis(1000))) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    if (reaped < 0) return;
    for (const pid_t child : children()) signal_child(child, SIGKILL);
    std::this_thread::sleep_for(pause);
  }
}

void kill_marked(const std::string& token) {
  const std::string mark = fmt::format("{}={}", step_variable, token);
  // Again while any is found, for those that were forked meanwhile.
  for (int round = 0, found = 1; round < 100 && found > 0; ++round) {
    found = 0;
    for (const pid_t pid : pids_among(list_folder("/proc")))
      found += kill_if_marked(pid, mark) ? 1 : 0;
  }
}

}  // namespace beo::step

#include "daemon/step/limits/memory_limit.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "daemon/step/process/descendants.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

constexpr Millis memory_look_interval{100};
// A recount walks every page of the rank.
constexpr Millis pause_after_recount{1000};
constexpr std::string_view cgroup_root = "/sys/fs/cgroup";
constexpr std::string_view cgroup_start = "beo-step-";

uint64_t sum_of(const std::string& path, std::initializer_list<std::string_view> keys) {
  const std::string text = try_read_file(path).value_or("");
  uint64_t sum = 0;
  for (const auto line : split(text, '\n')) {
    const auto words = split_words(line);
    if (words.size() > 1 && std::ranges::count(keys, words[0]) > 0)
      sum += parse_integer(words[1]).value_or(0);
  }
  return sum;
}

// Files that are mapped can be dropped at any time, and so do not count.
uint64_t resident_bytes(const std::vector<pid_t>& pids) {
  uint64_t kilobytes = 0;
  for (const pid_t pid : pids)
    kilobytes += sum_of(fmt::format("/proc/{}/status", pid), {"RssAnon:", "RssShmem:", "VmSwap:"});
  return kilobytes * 1024;
}

// Counts a page that forked processes share only once. It can hang behind a page fault on NFS.
uint64_t proportional_bytes(const std::vector<pid_t>& pids) {
  uint64_t kilobytes = 0;
  for (const pid_t pid : pids)
    kilobytes +=
        sum_of(fmt::format("/proc/{}/smaps_rollup", pid), {"Pss_Anon:", "Pss_Shmem:", "SwapPss:"});
  return kilobytes * 1024;
}

// The nearest above this process that is the user's own and hands down the memory controller.
// Root owns them all, without any being delegated to it.
std::string delegated_cgroup() {
  const std::string own = read_value("/proc/self/cgroup");
  if (!own.starts_with("0::/") || geteuid() == 0) return "";
  struct stat info{};
  for (std::string folder = std::string(cgroup_root) + own.substr(3);
       stat(folder.c_str(), &info) == 0 && info.st_uid == geteuid(); folder = parent_of(folder)) {
    if (read_value(folder + "/cgroup.subtree_control").find("memory") != std::string::npos)
      return folder;
  }
  return "";
}

// Those of steps that were killed.
void remove_stale_cgroups(const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    if (name.starts_with(cgroup_start) && kill(atoi(&name[cgroup_start.size()]), 0) != 0 &&
        errno == ESRCH)
      rmdir(fmt::format("{}/{}", parent, name).c_str());
  }
}

bool set_in(const std::string& cgroup, const char* file, const std::string& value) {
  const Fd setting(open((cgroup + "/" + file).c_str(), O_WRONLY | O_CLOEXEC));
  return setting && write_all(setting.get(), value);
}

std::string make_cgroup(uint64_t bytes) {
  static int made = 0;
  const std::string parent = delegated_cgroup();
  if (parent.empty()) return "";
  if (made == 0) remove_stale_cgroups(parent);
  std::string folder = fmt::format("{}/{}{}-{}", parent, cgroup_start, getpid(), ++made);
  if (mkdir(folder.c_str(), 0755) != 0) return "";
  set_in(folder, "memory.swap.max", "0");
  set_in(folder, "memory.oom.group", "1");
  if (set_in(folder, "memory.max", std::to_string(bytes))) return folder;
  rmdir(folder.c_str());
  return "";
}

// A large process takes seconds to die.
constexpr size_t readings_kept = 5;
// The kernel picks the largest process. One this small was not its choice.
constexpr uint64_t least_plausible_bytes = 8 << 20;

}  // namespace

MemoryLimit::MemoryLimit(uint64_t bytes) : bytes_(bytes), cgroup_(make_cgroup(bytes)) {
  static uint64_t last_mark = uint64_t{1} << 30;
  mark_ = ++last_mark;
}

MemoryLimit::~MemoryLimit() {
  if (!cgroup_.empty()) rmdir(cgroup_.c_str());
}

void MemoryLimit::arm(Poller& poller) {
  if (recount_) return recount_->arm(poller);
  if (cgroup_.empty() && seen_bytes_ == 0) poller.wake_at(next_look_);
}

void MemoryLimit::reaped(pid_t pid) {
  if (recount_) recount_->reaped(pid);
}

void MemoryLimit::tick(pid_t leader, Time now) {
  if (!cgroup_.empty() || seen_bytes_ != 0 ||
      (recount_ ? recount_->is_running() : now < next_look_))
    return;
  const std::vector<pid_t> pids = with_descendants(children_of_session(leader, mark_));
  const uint64_t used =
      recount_ ? parse_integer(recount_->text()).value_or(0) : resident_bytes(pids);
  const bool is_exact = recount_ || pids.size() == 1;
  next_look_ = now + (recount_ ? pause_after_recount : memory_look_interval);
  recount_.reset();
  if (used <= bytes_) return;
  if (!is_exact) {
    recount_.emplace([&] { return std::to_string(proportional_bytes(pids)); });
    return;
  }
  seen_bytes_ = used;
  for (const pid_t child : children_of_session(leader, mark_)) signal_child(child, SIGKILL);
}

bool MemoryLimit::was_exceeded() const {
  return seen_bytes_ != 0 ||
         (!cgroup_.empty() && sum_of(cgroup_ + "/memory.events", {"oom"}) != 0 &&
          sum_of(cgroup_ + "/memory.events", {"oom_kill"}) != 0);
}

void MemoryLimit::examine(wire::RankExit& exit) const {
  if (!was_exceeded()) return;
  exit.set_out_of_memory(true);
  exit.set_memory_limit_bytes(bytes_);
  exit.set_peak_memory_bytes(std::max(exit.peak_memory_bytes(), seen_bytes_));
}

uint64_t MemoryWatch::read_number(const std::string& file, std::string_view key) const {
  const std::string text = try_read_file(proc_root_ + file).value_or("");
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const auto words = split_words(line.substr(key.size()));
    if (!words.empty()) return parse_integer(words[0]).value_or(0);
  }
  return 0;
}

void MemoryWatch::tick(Time now) {
  if (now < next_reading_) return;
  next_reading_ = now + std::chrono::seconds(1);
  kills_.push_back(read_number("/vmstat", "oom_kill "));
  if (kills_.size() > readings_kept) kills_.pop_front();
}

void MemoryWatch::examine(wire::RankExit& exit) const {
  // A wrapper script passes its program's signal on as a code.
  const bool killed =
      exit.signal() == SIGKILL || exit.exit_code() == exit_code::signal_base + SIGKILL;
  if (!killed || exit.out_of_memory() || exit.victim() ||
      exit.peak_memory_bytes() < least_plausible_bytes)
    return;
  if (kills_.empty() || read_number("/vmstat", "oom_kill ") == kills_.front()) return;
  exit.set_out_of_memory(true);
  exit.set_node_memory_bytes(read_number("/meminfo", "MemTotal:") * 1024);
}

}  // namespace beo::step

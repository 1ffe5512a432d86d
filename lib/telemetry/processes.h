#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace beo {

struct ProcessState {
  pid_t parent = 0;
  uid_t owner = 0;
  std::string name;
  char state = '?';
  uint64_t cpu_ticks = 0;
  uint64_t children_ticks = 0;  // of those that it has waited for
  uint64_t major_faults = 0;
  uint64_t threads = 1;
  uint64_t start_tick = 0;  // with the id, this tells one process from any other
  uint64_t resident_bytes = 0;
  uint32_t last_cpu = 0;
};

// From /proc/PID/stat, which does not tell the owner.
[[nodiscard]] std::optional<ProcessState> parse_process_stat(std::string_view text);

using ProcessTable = std::map<pid_t, ProcessState>;

// Reads only each process's `stat`. Its `cmdline` and `environ` can block while it hangs on NFS.
[[nodiscard]] ProcessTable read_processes(const std::string& proc_root = "/proc");

// The CPUs that a process has kept busy between two tables that are `seconds` apart.
[[nodiscard]] double cpus_used(pid_t pid, const ProcessTable& before, const ProcessTable& after,
                               double seconds);

// Whether it, or any ancestor, is one of beoctl's programs. So is every rank.
[[nodiscard]] bool belongs_to_beoctl(pid_t pid, const ProcessTable& table);

}  // namespace beo

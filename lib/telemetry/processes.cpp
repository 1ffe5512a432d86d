#include "lib/telemetry/processes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo {

// The name may hold blanks and brackets.
std::optional<ProcessState> parse_process_stat(std::string_view text) {
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos) return std::nullopt;
  const auto fields = split_words(text.substr(close + 1));
  if (fields.size() < 37) return std::nullopt;
  // By its number in proc(5).
  const auto field = [&](size_t number) {
    return static_cast<uint64_t>(parse_integer(fields[number - 3]).value_or(0));
  };
  return ProcessState{.parent = static_cast<pid_t>(field(4)),
                      .name = std::string(text.substr(open + 1, close - open - 1)),
                      .state = fields[0][0],
                      .cpu_ticks = field(14) + field(15),
                      .children_ticks = field(16) + field(17),
                      .major_faults = field(12),
                      .threads = field(20),
                      .start_tick = field(22),
                      .resident_bytes = field(24) * getpagesize(),
                      .last_cpu = static_cast<uint32_t>(field(39))};
}

ProcessTable read_processes(const std::string& proc_root) {
  ProcessTable table;
  for (const std::string& name : list_folder(proc_root)) {
    const auto pid = parse_integer(name);
    const std::string folder = proc_root + "/" + name;
    struct stat info{};
    if (!pid || stat(folder.c_str(), &info) != 0) continue;
    auto process = parse_process_stat(try_read_file(folder + "/stat").value_or(""));
    if (!process) continue;
    process->owner = info.st_uid;
    table.emplace(*pid, std::move(*process));
  }
  return table;
}

double cpus_used(pid_t pid, const ProcessTable& before, const ProcessTable& after, double seconds) {
  const ProcessState& now = after.at(pid);
  const auto then = before.find(pid);
  const bool is_known = then != before.end() && then->second.start_tick == now.start_tick;
  const uint64_t ticks =
      now.cpu_ticks - (is_known ? std::min(then->second.cpu_ticks, now.cpu_ticks) : 0);
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK)) / seconds;
}

bool belongs_to_beoctl(pid_t pid, const ProcessTable& table) {
  // Bounded, since ids that were reused while the table was read can form a loop.
  auto process = table.find(pid);
  for (size_t steps = 0; process != table.end() && steps < table.size(); ++steps) {
    const std::string& name = process->second.name;
    if (name == "beod" || name == "beoctl" || name.starts_with("beo-")) return true;
    process = table.find(process->second.parent);
  }
  return false;
}

}  // namespace beo

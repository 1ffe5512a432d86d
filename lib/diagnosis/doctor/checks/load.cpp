// Processes that keep a CPU busy and belong to no job, such as the ranks of a forgotten mpirun.
#include <fmt/core.h>

#include <thread>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/telemetry/processes.h"

namespace beo::doctor {
namespace {

constexpr Millis watched_for{400};
constexpr size_t processes_named = 5;

Facts gather(const Site& site) {
  const Time start = Clock::now();
  const ProcessTable before = read_processes(site.root + "/proc");
  std::this_thread::sleep_for(watched_for);
  const ProcessTable after = read_processes(site.root + "/proc");
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();

  std::vector<std::string> busy;
  for (const auto& [pid, process] : after) {
    if (!before.contains(pid) || belongs_to_beoctl(pid, after)) continue;
    // On a crowded machine, one that always wants a CPU gets only a part of it.
    const bool always_wants = process.state == 'R' && before.at(pid).state == 'R';
    if (cpus_used(pid, before, after, seconds) >= (always_wants ? 0.02 : 0.6))
      busy.push_back(fmt::format("{} (pid {})", printable(process.name), pid));
  }
  Facts facts;
  if (busy.size() > processes_named) {
    const size_t more = busy.size() - processes_named;
    busy.resize(processes_named);
    busy.push_back(fmt::format("and {} more", more));
  }
  if (!busy.empty()) facts.set("busy", join(busy, ", "));
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    if (!node.facts.has("busy")) continue;
    findings.warn("load", {node.name},
                  Error("{host} is busy with what belongs to no job: " + node.facts.text("busy"),
                        "end it if it is left over, or: beoctl node drain {host}"));
  }
}

}  // namespace

Check load_check() { return {"load", gather, judge}; }

}  // namespace beo::doctor

#include "tui/model.h"

#include <algorithm>

#include "lib/joblog/record.h"
#include "lib/wire/job_facts.h"

namespace beo::tui {
namespace {

constexpr size_t longest_line = 2000;
constexpr size_t lines_kept = 1000;
constexpr size_t tab_width = 8;

struct OpenLine {
  size_t index = SIZE_MAX;  // none
  bool is_at_start = false;
};

// Two samples have failed to come.
constexpr int64_t stale_after_ms = 2500;

}  // namespace

std::vector<LogLine> log_lines(std::string_view records) {
  std::vector<LogLine> lines;
  std::map<std::pair<uint32_t, bool>, OpenLine> open;
  while (const auto record = take_record(records)) {
    for (const wire::Chunk& chunk : record->chunks()) {
      OpenLine& line = open[{chunk.rank(), chunk.is_stderr()}];
      for (const char byte : chunk.data()) {
        if (line.index == SIZE_MAX) {
          line = {lines.size()};
          lines.push_back({chunk.rank(), chunk.is_stderr()});
        }
        std::string& text = lines[line.index].text;
        if (byte == '\n') {
          line = {};
        } else if (byte == '\r') {
          line.is_at_start = true;
        } else {
          if (std::exchange(line.is_at_start, false)) text.clear();
          if (text.size() < longest_line)
            text.append(byte == '\t' ? tab_width - text.size() % tab_width : 1,
                        byte == '\t' ? ' ' : byte);
        }
      }
    }
  }
  if (lines.size() > lines_kept) lines.erase(lines.begin(), lines.end() - lines_kept);
  return lines;
}

const wire::NodeInfo* Model::node(const std::string& name) const {
  for (const wire::NodeInfo& it : overview.nodes()) {
    if (it.record().name() == name) return &it;
  }
  return nullptr;
}

const wire::Job* Model::job(uint64_t id) const {
  for (const auto* jobs : {&overview.active(), &finished.jobs()}) {
    const auto found = std::ranges::find(*jobs, id, &wire::Job::id);
    if (found != jobs->end()) return &*found;
  }
  return named_job.id() == id && wire::has_ended(named_job) ? &named_job : nullptr;
}

const wire::Activity* Model::activity(const wire::NodeInfo& node) const {
  const auto found = activities.find(node.record().name());
  return found == activities.end() || !is_live(node) ? nullptr : &found->second;
}

Health Model::health(const wire::NodeInfo& node) const {
  if (!node.linked()) return Health::down;
  if (node.silent_ms() > stale_after_ms || !outage.empty()) return Health::stale;
  return node.record().drained() ? Health::drained : Health::up;
}

std::vector<wire::CpuUse> Model::cpus(const wire::NodeInfo& node) const {
  std::vector<wire::CpuUse> cpus(node.sample().cpus().begin(), node.sample().cpus().end());
  const wire::Activity* const measured = activity(node);
  if (measured == nullptr) return cpus;
  // Both are in order, but the agent's list has only the CPUs that it may use.
  auto next = measured->cpus().begin();
  for (wire::CpuUse& use : cpus) {
    while (next != measured->cpus().end() && next->cpu() < use.cpu()) ++next;
    if (next != measured->cpus().end() && next->cpu() == use.cpu()) use = *next;
  }
  return cpus;
}

std::vector<RankRow> Model::ranks(const wire::Job& job) const {
  std::map<uint32_t, RankRow> rows;
  for (const wire::NodePlace& place : job.placement().nodes()) {
    const wire::NodeInfo* const host = node(place.node());
    for (const wire::RankPlace& rank : place.ranks())
      rows[rank.rank()] = {rank.rank(), host, place.node(), &rank};
    const wire::Activity* const measured =
        host == nullptr || wire::has_ended(job) ? nullptr : activity(*host);
    if (measured == nullptr) continue;
    for (const wire::RankUse& use : measured->ranks()) {
      if (use.job() == job.id() && rows.contains(use.rank())) rows[use.rank()].use = &use;
    }
  }
  for (const wire::RankExit& exit : job.exits()) {
    if (!rows.contains(exit.rank())) continue;
    rows[exit.rank()].exit = &exit;
    rows[exit.rank()].use = nullptr;
  }
  std::vector<RankRow> list;
  list.reserve(rows.size());
  for (auto& [rank, row] : rows) list.push_back(std::move(row));
  return list;
}

int64_t Model::run_time_ms(const wire::Job& job) const {
  if (job.state() == wire::QUEUED) return std::max<int64_t>(0, now_ms - job.submitted_ms());
  if (job.started_ms() == 0) return 0;
  return std::max<int64_t>(0, (wire::has_ended(job) ? job.ended_ms() : now_ms) - job.started_ms());
}

Model::JobUse Model::use(const wire::Job& job) const {
  JobUse total;
  for (const wire::RankExit& exit : job.exits()) {
    if (wire::has_ended(job)) total.memory_bytes += exit.peak_memory_bytes();
  }
  if (!wire::is_running(job)) return total;
  for (const auto& [node, measured] : activities) {
    for (const wire::RankUse& rank : measured.ranks()) {
      if (rank.job() != job.id()) continue;
      total.cpu_percent += rank.cpu_percent();
      total.memory_bytes += rank.memory_bytes();
    }
  }
  return total;
}

wire::CpuUse mean_of(const std::vector<wire::CpuUse>& cpus) {
  wire::CpuUse mean;
  const auto count = static_cast<float>(cpus.size());
  for (const wire::CpuUse& use : cpus) {
    mean.set_user_percent(mean.user_percent() + use.user_percent() / count);
    mean.set_system_percent(mean.system_percent() + use.system_percent() / count);
    mean.set_iowait_percent(mean.iowait_percent() + use.iowait_percent() / count);
    mean.set_job_percent(mean.job_percent() + use.job_percent() / count);
  }
  return mean;
}

}  // namespace beo::tui

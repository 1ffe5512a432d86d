// All that the dashboard knows about the cluster.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/wire/control.pb.h"

namespace beo::tui {

struct LogLine {
  uint32_t rank = 0;
  bool is_stderr = false;
  std::string text;
};

// From records as they lie in a log. A line that a progress bar has redrawn keeps its last state.
[[nodiscard]] std::vector<LogLine> log_lines(std::string_view records);

enum class Health { up, drained, stale, down };

// A rank and all that is known of it. Pointers are null where nothing is.
struct RankRow {
  uint32_t rank = 0;
  const wire::NodeInfo* node = nullptr;
  std::string node_name;
  const wire::RankPlace* place = nullptr;
  const wire::RankExit* exit = nullptr;
  const wire::RankUse* use = nullptr;
};

struct Model {
  int64_t now_ms = 0;  // Unix time
  wire::Overview overview;
  wire::JobList finished;
  int64_t age_ms = 0;  // of the overview
  float idle_after_seconds = 2.5;
  wire::Job named_job;  // by the command line; it may be too old to be listed
  std::string outage;   // why there is no news
  std::map<std::string, wire::Activity> activities;  // by node
  std::map<std::string, wire::Topology> topologies;
  uint64_t log_job = 0;
  std::vector<LogLine> log;

  [[nodiscard]] const wire::NodeInfo* node(const std::string& name) const;
  [[nodiscard]] const wire::Job* job(uint64_t id) const;
  [[nodiscard]] const wire::Activity* activity(const wire::NodeInfo& node) const;

  [[nodiscard]] Health health(const wire::NodeInfo& node) const;
  [[nodiscard]] bool is_live(const wire::NodeInfo& node) const {
    return health(node) < Health::stale;
  }

  // With the jobs' share of each, if that has been measured.
  [[nodiscard]] std::vector<wire::CpuUse> cpus(const wire::NodeInfo& node) const;
  [[nodiscard]] std::vector<RankRow> ranks(const wire::Job& job) const;
  [[nodiscard]] int64_t run_time_ms(const wire::Job& job) const;

  struct JobUse {
    double cpu_percent = 0;
    uint64_t memory_bytes = 0;
  };
  [[nodiscard]] JobUse use(const wire::Job& job) const;
};

[[nodiscard]] wire::CpuUse mean_of(const std::vector<wire::CpuUse>& cpus);
[[nodiscard]] inline float busy_percent(const wire::CpuUse& use) {
  return use.user_percent() + use.system_percent();
}

}  // namespace beo::tui

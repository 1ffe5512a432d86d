// An array's way through its tasks. Each task is recorded when it starts, in the order of the
// indexes, so the records alone tell a new controller how far it had come.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo::controller {

// What each task runs, given the array's spec.
[[nodiscard]] wire::JobSpec task_spec(wire::JobSpec spec);

class TaskArray {
 public:
  explicit TaskArray(const wire::JobSpec& spec);

  // Once for each task that has started, before any other call about it.
  void count_start(const wire::Job& task);
  void count_end(const wire::Job& task);

  [[nodiscard]] bool may_start_one() const;
  [[nodiscard]] wire::Job next_task(const wire::Job& array) const;

  // A node's checks are run for its first tasks only.
  [[nodiscard]] wire::JobSpec spec_for(const wire::Placement& placement) const;

  [[nodiscard]] const std::set<uint64_t>& active() const { return active_; }
  [[nodiscard]] const wire::TaskCounts& counts() const { return counts_; }

  // Whether no task runs, and none is to start.
  [[nodiscard]] bool is_over() const { return active_.empty() && !may_start_one(); }
  [[nodiscard]] bool has_launched() const { return !checked_.empty(); }
  [[nodiscard]] wire::Outcome verdict(uint64_t array) const;

 private:
  wire::JobSpec spec_;
  std::vector<uint32_t> indexes_;
  uint32_t most_at_once_;
  wire::TaskCounts counts_;
  std::set<uint64_t> active_;
  std::set<std::string> checked_;
  std::map<std::string, std::vector<uint32_t>> failures_;  // by cause
  std::optional<wire::Job> first_failure_;
  std::optional<wire::Outcome> refusal_;  // every further task might meet it too
};

}  // namespace beo::controller

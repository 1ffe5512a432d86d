// An array's way through its tasks. Each task is recorded when it starts, in the order of the
// indexes, so the records alone tell a new controller how far it had come.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo::controller {

class TaskArray {
 public:
  explicit TaskArray(const wire::JobSpec& spec);

  // Once for each task that has started, before any other call about it.
  void count_start(const wire::Job& task);
  void count_end(const wire::Job& task);

  // How many tasks may start now.
  [[nodiscard]] uint32_t may_start() const;
  [[nodiscard]] wire::Job next_task(const wire::Job& array) const;

  // What each task runs. A node's checks are run for its first tasks only.
  using Spec = std::shared_ptr<const wire::JobSpec>;
  [[nodiscard]] Spec task_spec() const { return spec_; }
  [[nodiscard]] Spec task_spec_on(const wire::Placement& placement) const;

  [[nodiscard]] const std::set<uint64_t>& active() const { return active_; }
  [[nodiscard]] const wire::TaskCounts& counts() const { return counts_; }
  [[nodiscard]] bool has_launched() const { return !checked_.empty(); }
  [[nodiscard]] wire::Outcome verdict(uint64_t array) const;

 private:
  Spec spec_;
  Spec spec_without_checks_;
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

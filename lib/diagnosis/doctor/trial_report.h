// Follows the ranks of beo-trial, and says in which phase and on which node it failed.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnosis/doctor/link_speeds.h"
#include "lib/diagnosis/findings/findings.h"

namespace beo::doctor {

class TrialReport {
 public:
  // The node of each rank.
  explicit TrialReport(const std::vector<std::string>& nodes);

  void add_output(uint32_t rank, std::string_view text);

  // Of a job that has ended, or that was given up because no rank said anything more.
  void judge(const wire::Job& job, bool has_hung, Findings& findings) const;

  [[nodiscard]] const std::vector<LinkSpeed>& links() const { return links_; }
  [[nodiscard]] size_t links_planned() const { return links_planned_; }

 private:
  struct Rank {
    std::string node;
    std::string unfinished_line;
    size_t phase = 0;
    int64_t size = 0;
    std::set<size_t> awaited;
  };

  void add_line(Rank& rank, std::string_view line);
  bool judge_sizes(Findings& findings) const;
  void judge_hang(Findings& findings) const;

  std::vector<Rank> ranks_;
  std::vector<LinkSpeed> links_;
  size_t links_planned_ = 0;
};

}  // namespace beo::doctor

#pragma once

#include <string>
#include <vector>

#include "lib/diagnosis/findings/findings.h"

namespace beo::doctor {

struct LinkSpeed {
  std::string from;
  std::string to;
  double latency_seconds = 0;  // one way
  double bytes_per_second = 0;
  bool is_busy = false;  // a job was running at one end, so the figures prove nothing
};

// For each link, whether it is far worse than the good ones.
[[nodiscard]] std::vector<bool> slow_links(const std::vector<LinkSpeed>& links);

// Names a node whose links are all slow, and otherwise the pair.
void judge_speeds(const std::vector<LinkSpeed>& links, Findings& findings);

[[nodiscard]] std::string format_latency(double seconds);
[[nodiscard]] std::string format_rate(double bytes_per_second);

}  // namespace beo::doctor

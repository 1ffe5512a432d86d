#include "lib/diagnosis/findings/clocks.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/units.h"

namespace beo {
namespace {

// NTP keeps a LAN within a hundredth of this.
constexpr int64_t tolerated_ms = 500;
constexpr size_t nodes_listed = 8;

}  // namespace

int64_t distance_from(int64_t reading, int64_t earliest, int64_t latest) {
  return reading - std::clamp(reading, std::min(earliest, latest), latest);
}

bool is_skewed(int64_t ahead_ms) { return std::abs(ahead_ms) > tolerated_ms; }

std::string describe_skew(int64_t ahead_ms) {
  return format_duration(Millis(std::abs(ahead_ms))) +
         (ahead_ms > 0 ? " ahead of the head" : " behind the head");
}

void judge_clocks(const std::map<std::string, int64_t>& ahead_ms, Findings& findings) {
  Findings::Nodes skewed;
  std::string text =
      "clock skew on {host}, which misleads make and anything else that compares times";
  for (const auto& [node, ahead] : ahead_ms) {
    if (!is_skewed(ahead)) continue;
    skewed.push_back(node);
    if (skewed.size() <= nodes_listed)
      text += fmt::format("\n{} is {}", node, describe_skew(ahead));
  }
  if (skewed.empty()) return;
  findings.warn("clock", skewed,
                Error(text,
                      "install chrony everywhere; with no way to the internet, let the head "
                      "serve the time"));
}

}  // namespace beo

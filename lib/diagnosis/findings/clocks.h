#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/diagnosis/findings/findings.h"

namespace beo {

// How far another clock's `reading` lies outside the time in which it must have been taken. So a
// slow answer is never mistaken for a wrong clock.
[[nodiscard]] int64_t distance_from(int64_t reading, int64_t earliest, int64_t latest);

[[nodiscard]] bool is_skewed(int64_t ahead_ms);

// "3m05s behind the head".
[[nodiscard]] std::string describe_skew(int64_t ahead_ms);

// Only a warning, since nothing in beoctl depends on clocks agreeing.
void judge_clocks(const std::map<std::string, int64_t>& ahead_ms, Findings& findings);

}  // namespace beo

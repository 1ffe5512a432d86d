#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace beo::tui {

struct LogLine {
  uint32_t rank = 0;
  bool is_stderr = false;
  std::string text;
};

// From records as they lie in a log. A line that a progress bar has redrawn keeps its last state.
[[nodiscard]] std::vector<LogLine> log_lines(std::string_view records);

}  // namespace beo::tui

#include "tui/log_lines.h"

#include <map>

#include "lib/joblog/record.h"

namespace beo::tui {
namespace {

constexpr size_t longest_line = 2000;
constexpr size_t lines_kept = 1000;
constexpr size_t tab_width = 8;

struct OpenLine {
  size_t index = SIZE_MAX;  // none
  bool is_at_start = false;
};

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

}  // namespace beo::tui

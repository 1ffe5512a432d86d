#include "lib/joblog/tail.h"

#include <algorithm>

namespace beo {

TailStart find_tail(const JobLog& log, uint64_t lines, uint64_t max_bytes,
                    const std::set<uint32_t>& ranks) {
  TailStart start{log.end()};
  uint64_t found = 0;
  // One more than is wanted, to see where the first wanted line begins.
  while (lines > 0 && found <= lines) {
    if (max_bytes != 0 && log.end() - start.offset > max_bytes) break;
    const auto earlier = log.before(start.offset);
    if (!earlier) break;
    start.offset = earlier->offset;
    const auto& chunks = earlier->record.chunks();
    for (auto chunk = chunks.rbegin(); chunk != chunks.rend(); ++chunk) {
      if (chunk->data().empty() || !(ranks.empty() || ranks.contains(chunk->rank()))) continue;
      if (found == 0 && !chunk->data().ends_with('\n')) ++found;
      found += std::ranges::count(chunk->data(), '\n');
    }
  }
  start.surplus_lines = found > lines ? found - lines : 0;
  return start;
}

}  // namespace beo

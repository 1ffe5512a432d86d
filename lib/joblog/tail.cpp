#include "lib/joblog/tail.h"

#include <algorithm>

#include "lib/joblog/record.h"

namespace beo {

bool TailSearch::go_back(const JobLog& log, uint64_t bytes) {
  // One line more than is wanted, to see where the first wanted one begins.
  for (uint64_t searched = 0; lines_ > 0 && found_ <= lines_;) {
    if (searched > bytes) return false;
    const auto earlier = log.before(offset_);
    if (!earlier) break;
    searched += std::max(offset_ - earlier->offset, output_bytes(earlier->record));
    offset_ = earlier->offset;
    const auto& chunks = earlier->record.chunks();
    for (int i = chunks.size() - 1; i >= 0; --i) {
      const std::string& data = chunks[i].data();
      if (data.empty() || !(ranks_.empty() || ranks_.contains(chunks[i].rank()))) continue;
      if (found_ == 0 && !data.ends_with('\n')) ++found_;
      found_ += std::ranges::count(data, '\n');
    }
  }
  return true;
}

}  // namespace beo

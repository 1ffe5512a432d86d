#include "lib/joblog/tail.h"

#include <algorithm>

namespace beo {

bool TailSearch::go_back(const JobLog& log, uint64_t bytes) {
  // One line more than is wanted, to see where the first wanted one begins.
  for (const uint64_t start = offset_; lines_ > 0 && found_ <= lines_;) {
    if (start - offset_ > bytes) return false;
    const auto earlier = log.before(offset_);
    if (!earlier) break;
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

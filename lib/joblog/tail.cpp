#include "lib/joblog/tail.h"

#include <algorithm>

namespace beo {

bool TailSearch::go_back(const JobLog& log, uint64_t bytes) {
  // One line more than is wanted, to see where the first wanted one begins.
  for (uint64_t searched = 0; lines_ > 0 && (found_ <= lines_ || !in_mid_line_.empty());) {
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
      const auto newlines = std::ranges::count(data, '\n');
      found_ += newlines;
      const bool goes_on = in_mid_line_.erase(stream_of(chunks[i])) != 0 && newlines == 0;
      if (chunks[i].continues() && (goes_on || found_ <= lines_))
        in_mid_line_.insert(stream_of(chunks[i]));
    }
  }
  return true;
}

}  // namespace beo

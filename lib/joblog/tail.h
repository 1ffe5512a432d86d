#pragma once

#include <cstdint>
#include <set>

#include "lib/joblog/job_log.h"
#include "lib/joblog/record.h"

namespace beo {

// Finds where a log's last lines start. It reads backwards, so the time does not depend on the
// log's length, unless the chosen ranks have long been quiet.
class TailSearch {
 public:
  // Counts the lines of `ranks`, or all if there are none.
  TailSearch(const JobLog& log, uint64_t lines, std::set<uint32_t> ranks)
      : lines_(lines), ranks_(std::move(ranks)), offset_(log.end()) {}

  // Goes about `bytes` further back. True once there is no need to go on.
  bool go_back(const JobLog& log, uint64_t bytes);

  // The lines start that many lines after the offset.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] uint64_t surplus_lines() const { return found_ > lines_ ? found_ - lines_ : 0; }

 private:
  uint64_t lines_;
  std::set<uint32_t> ranks_;
  uint64_t offset_;
  uint64_t found_ = 0;
  std::set<Stream> in_mid_line_;  // a wanted line of these starts further back
};

}  // namespace beo

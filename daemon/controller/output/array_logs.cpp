#include "daemon/controller/output/array_logs.h"

#include <algorithm>

namespace beo::controller {

void ArrayLogs::set(uint64_t task, uint64_t bytes, bool has_succeeded, uint64_t limit) {
  Group group = bytes_[start] < limit / 4 ? start : has_succeeded ? succeeded : failed;
  for (const Group earlier : {succeeded, failed, start}) {
    if (const auto entry = logs_[earlier].extract(task)) bytes_[group = earlier] -= entry.mapped();
  }
  if (bytes != 0) bytes_[group] += logs_[group][task] = bytes;
}

uint64_t ArrayLogs::room_for_running(uint64_t limit) const {
  return std::max(limit / 4, limit - std::min(limit, bytes_[start]));
}

std::optional<ArrayLogs::Log> ArrayLogs::next_to_remove(
    uint64_t limit, const std::function<bool(uint64_t)>& is_needed) const {
  constexpr int most_tries = 16;
  if (bytes() <= limit) return std::nullopt;
  int tries = 0;
  for (const auto& [task, bytes] : logs_[logs_[succeeded].empty() ? failed : succeeded]) {
    if (!is_needed(task)) return Log{task, bytes};
    if (++tries == most_tries) break;
  }
  return std::nullopt;
}

}  // namespace beo::controller

#include "lib/enrol/roll_call.h"

namespace beo {

std::optional<size_t> RollCall::earlier_twin(size_t index, const std::string& machine) {
  std::unique_lock lock(mutex_);
  entries_[index].machine = machine;
  changed_.notify_all();
  for (size_t earlier = 0; earlier < index; ++earlier) {
    const Entry& entry = entries_[earlier];
    changed_.wait(lock, [&] {
      return entry.finished || (!entry.machine.empty() && entry.machine != machine);
    });
    if (entry.enrolled && entry.machine == machine) return earlier;
  }
  return std::nullopt;
}

void RollCall::finish(size_t index, bool enrolled) {
  const std::lock_guard lock(mutex_);
  entries_[index].finished = true;
  entries_[index].enrolled = enrolled;
  changed_.notify_all();
}

}  // namespace beo

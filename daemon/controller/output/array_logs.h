// An array has one cap for the logs of all its tasks. This chooses which finished tasks lose
// theirs. As in any log, the first quarter stays and the oldest of the rest goes, but the logs of
// tasks that did not succeed go last.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

namespace beo::controller {

class ArrayLogs {
 public:
  // Call again whenever the size changes; 0 for a log that is gone.
  void set(uint64_t task, uint64_t bytes, bool has_succeeded, uint64_t limit);

  // What the running tasks may take together.
  [[nodiscard]] uint64_t room_for_running(uint64_t limit) const;

  [[nodiscard]] uint64_t bytes() const {
    return bytes_[succeeded] + bytes_[failed] + bytes_[start] + running_bytes;
  }

  struct Log {
    uint64_t task;
    uint64_t bytes;
  };
  // Nothing if all is within `limit`, or if the next ones are still needed.
  [[nodiscard]] std::optional<Log> next_to_remove(
      uint64_t limit, const std::function<bool(uint64_t)>& is_needed) const;

  uint64_t running_bytes = 0;  // with the array's own entries

 private:
  enum Group { succeeded, failed, start };

  std::array<std::map<uint64_t, uint64_t>, 3> logs_;  // by group, then by task
  std::array<uint64_t, 3> bytes_{};
};

}  // namespace beo::controller

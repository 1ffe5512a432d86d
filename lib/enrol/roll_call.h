#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace beo {

// Finds the targets of one call that are the same machine. The name given first wins, whichever
// answers first. Targets must be begun in order, since each waits for those before it.
class RollCall {
 public:
  explicit RollCall(size_t count) : entries_(count) {}

  // Waits until it is clear whether an earlier target has enrolled this machine, and says which.
  [[nodiscard]] std::optional<size_t> earlier_twin(size_t index, const std::string& machine);

  void finish(size_t index, bool enrolled);

 private:
  struct Entry {
    std::string machine;
    bool finished = false;
    bool enrolled = false;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> entries_;
};

}  // namespace beo

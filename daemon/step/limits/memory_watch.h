#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "lib/base/poller.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

// Tells a kill for lack of memory from any other SIGKILL, by the kernel's count of such kills.
class MemoryWatch {
 public:
  explicit MemoryWatch(std::string proc_root = "/proc") : proc_root_(std::move(proc_root)) {}

  void arm(Poller& poller) const { poller.wake_at(next_reading_); }
  void tick(Time now);

  // Marks the exit as out of memory if the count has just risen.
  void examine(wire::RankExit& exit) const;

 private:
  [[nodiscard]] uint64_t read_number(const std::string& file, std::string_view key) const;

  std::string proc_root_;
  std::deque<uint64_t> kills_;  // one reading a second
  Time next_reading_;
};

}  // namespace beo::step

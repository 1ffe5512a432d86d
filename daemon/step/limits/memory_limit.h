// A rank's memory: keeping it within --mem, and telling whether the kernel killed it for want of
// any.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "daemon/step/process/subprocess.h"
#include "lib/base/os/poller.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

class MemoryLimit {
 public:
  explicit MemoryLimit(uint64_t bytes);
  MemoryLimit(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // For the rank to join. Empty where none is delegated; then the step watches.
  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }

  // For the rank to carry, so that a daemon that it starts counts too.
  [[nodiscard]] uint64_t mark() const { return mark_; }

  void arm(Poller& poller);

  // Kills the processes of `leader` if they are over the limit.
  void tick(pid_t leader, Time now);
  void reaped(pid_t pid);

  [[nodiscard]] bool was_exceeded() const;

  // Marks the exit if the limit caused it.
  void examine(wire::RankExit& exit) const;

 private:
  uint64_t bytes_;
  std::string cgroup_;
  uint64_t mark_;
  Time next_look_;
  std::optional<Subprocess> recount_;
  uint64_t seen_bytes_ = 0;  // over the limit
};

// Tells a kill for lack of memory from any other SIGKILL, by the kernel's count of such kills.
class MemoryWatch {
 public:
  explicit MemoryWatch(std::string proc_root = "/proc") : proc_root_(std::move(proc_root)) {}

  // No rank fills a node in less time, and many have ended by then.
  void start(Time now) { next_reading_ = now + Millis(20); }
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

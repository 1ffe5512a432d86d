// Keeps one rank, with all that it starts, within --mem.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "daemon/step/process/subprocess.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

class MemoryLimit {
 public:
  explicit MemoryLimit(uint64_t bytes);
  MemoryLimit(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // For the rank to join. Empty where none is delegated; then the step watches.
  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }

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
  Time next_look_;
  std::optional<Subprocess> recount_;
  uint64_t seen_bytes_ = 0;  // over the limit
};

}  // namespace beo::step

// Lays a node's load on jobs, ranks and strangers.
#pragma once

#include <map>
#include <string>

#include "lib/telemetry/processes.h"
#include "lib/telemetry/sampler.h"
#include "lib/wire/activity.pb.h"

namespace beo {

class ActivityMeter {
 public:
  // `root` goes before /proc and /sys.
  explicit ActivityMeter(Time now, std::string root = "");

  // Covers the time since the call before, or since it was made.
  [[nodiscard]] wire::Activity measure(const wire::Observe& request, Time now);

 private:
  class Interval;

  std::string root_;
  Sampler sampler_;
  Time time_;
  ProcessTable processes_;
  std::map<pid_t, ProcessTable> threads_;  // of the processes that were busy
  std::map<pid_t, double> idle_seconds_;   // by rank's process
  uint64_t throttle_events_ = 0;
};

}  // namespace beo

// Measures a node once a second for as long as its agent lives, so it must be cheap: a sample
// reads five files of /proc and the temperature. Which devices and sensors matter is looked up in
// /sys only now and then.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/telemetry/procfs.h"
#include "lib/wire/sample.pb.h"

namespace beo {

class Sampler {
 public:
  // With no `allowed_cpus`, it reports every CPU.
  explicit Sampler(std::vector<uint32_t> allowed_cpus, std::string proc_root = "/proc",
                   std::string sys_root = "/sys");

  // Rates cover the time since the call before, and are 0 in the first sample. What cannot be
  // read is 0 or absent, and so is a CPU that is offline.
  [[nodiscard]] wire::Sample sample(Time now);

 private:
  struct Counters {
    std::optional<Time> time;
    TicksByCpu cpus;
    TrafficByDevice interfaces;
    TrafficByDevice disks;
  };

  [[nodiscard]] std::string read_proc(const char* name) const;
  [[nodiscard]] Counters read_counters(Time now) const;
  void survey_if_stale(const Counters& counters, Time now);

  std::vector<uint32_t> allowed_cpus_;  // sorted
  std::string proc_root_;
  std::string sys_root_;
  Counters previous_;

  std::optional<Time> surveyed_;
  std::vector<std::string> interfaces_;
  std::vector<std::string> disks_;
  std::vector<std::string> sensors_;
};

}  // namespace beo

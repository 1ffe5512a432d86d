#pragma once

#include "daemon/agent/probes.h"
#include "lib/base/clock.h"

namespace beo::agent {

// Keeps a probe reading the GPUs, so that a hung driver stalls only that. Where it finds none, it
// looks again only now and then.
class GpuWatch {
 public:
  explicit GpuWatch(net::Loop& loop)
      : probes_(loop, [this](wire::FromProbe& answer) { take(answer); }) {}

  // Adds the last reading, and asks for the next.
  void add_to(wire::Sample& sample, Time now);
  void reaped(pid_t pid) { probes_.reaped(pid); }

 private:
  void take(wire::FromProbe& answer);

  Probes probes_;
  uint64_t conversation_ = 1;
  bool is_asking_ = false;
  bool has_had_gpus_ = false;
  bool has_read_ = false;
  Time asked_;
  Time next_question_;
  wire::Gpus last_;
};

}  // namespace beo::agent

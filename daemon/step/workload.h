#pragma once

#include <sys/resource.h>

#include <string>

#include "daemon/step/process/shutdown.h"
#include "daemon/step/uplink.h"
#include "lib/base/error.h"

namespace beo::step {

// What a workload has to work with.
struct Context {
  Uplink uplink;
  std::string folder;
  std::string listable_folder;  // a name for it that PATH can hold
  std::string programs;         // the folder of beoctl's programs and the preloaded libraries
  Shutdown shutdown;
  wire::StepId id;
  wire::StepSpec spec;
  bool has_let_go = false;  // the work is done, and what it left running is meant to stay

  // Into the step's folder; returns a path to it that any program can take.
  [[nodiscard]] std::string write(const std::string& name, std::string_view text) const;

  void report_ready(uint32_t master_port = 0);
  void report_refusal(const Error& error);

  // Also ends the step, since the controller may be out of reach.
  void report_breakdown(const Error& error);
};

// What a step runs: a node's ranks, the head's checks, or the command of an exec.
class Workload {
 public:
  virtual ~Workload() = default;

  virtual void obey(const wire::ToStep& order) = 0;
  virtual void on_reconnect() {}
  virtual void arm(Poller& poller) = 0;
  virtual void reaped(pid_t pid, int status, const rusage& usage) = 0;

  // Called after every turn of the loop, and before the shutdown sends any signal.
  virtual void tick(Time now) = 0;

  // No process is left. Passes on the last output.
  virtual void finish() = 0;
};

}  // namespace beo::step

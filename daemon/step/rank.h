// One rank. The step is its parent, not Hydra, so its true status is always seen, and it is killed
// only when the step decides so. That is what tells a culprit from a victim.
#pragma once

#include <sys/resource.h>

#include <list>
#include <optional>

#include "daemon/step/child.h"
#include "daemon/step/input_stream.h"
#include "daemon/step/memory_limit.h"
#include "daemon/step/output_stream.h"
#include "daemon/step/pmi_relay.h"
#include "daemon/step/stub_door.h"
#include "lib/base/environment.h"

namespace beo::step {

class Rank {
 public:
  Rank(const wire::RankPlace& place, Uplink& uplink) : place_(place), uplink_(uplink) {}

  void take_stub(Stub stub);
  void release_stub();

  // `input` is for rank 0 alone.
  void start(const wire::JobSpec& job, Environment environment, InputStream* input);

  // For the end of any child of the step.
  void overhear(pid_t pid);

  // `on_stub_gone` is called if Hydra gives up on the job.
  void arm(Poller& poller, const std::function<void()>& on_stub_gone);
  void tick(Time now);

  void signal(int number) const;
  void resize(const wire::WindowSize& window) const;
  // One that has aborted may be slow to die, but is no victim.
  void mark_as_victim() { victim_ = victim_ || phase() != wire::ABORTED; }

  [[nodiscard]] wire::RankExit reaped(int status, const rusage& usage);
  void close_streams();

  [[nodiscard]] uint32_t number() const { return place_.rank(); }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_running() const { return pid_ != 0; }
  [[nodiscard]] bool has_open_output() const;
  [[nodiscard]] bool has_had_stub() const { return pmi_.has_value(); }
  [[nodiscard]] wire::MpiPhase phase() const;
  [[nodiscard]] bool has_spawned() const { return pmi_ && pmi_->watch().has_spawned(); }
  [[nodiscard]] bool speaks_to_hydra() const { return pmi_ && pmi_->watch().is_from_mpich(); }
  [[nodiscard]] const Environment& launcher_environment() const { return from_launcher_; }

 private:
  [[nodiscard]] Fd open_output(bool is_stderr, const wire::Stdio& stdio);
  [[nodiscard]] Fd open_interactive(const wire::Stdio& stdio, InputStream& input);

  const wire::RankPlace& place_;
  Uplink& uplink_;
  pid_t pid_ = 0;
  bool victim_ = false;
  Fd stub_;
  Environment from_launcher_;
  std::optional<PmiRelay> pmi_;
  std::optional<MemoryLimit> limit_;
  std::string recent_;
  std::list<OutputStream> outputs_;
};

}  // namespace beo::step

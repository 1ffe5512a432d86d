// One rank. The step is its parent, so its true status is always seen, and it is killed only when
// the step decides so. That is what tells a culprit from a victim.
#pragma once

#include <sys/resource.h>

#include <list>
#include <optional>

#include "daemon/step/limits/memory_limit.h"
#include "daemon/step/pmi/mpi_progress.h"
#include "daemon/step/process/child.h"
#include "daemon/step/stdio/input_stream.h"
#include "daemon/step/stdio/output_stream.h"

namespace beo::step {

// What one rank is started with.
struct Launch {
  wire::Command command;
  std::vector<std::string> environment;
  Fd pmi;  // a socket that it inherits
};

class Rank {
 public:
  Rank(const wire::RankPlace& place, Uplink& uplink) : place_(place), uplink_(uplink) {}

  // `input` is for rank 0 alone.
  void start(const wire::JobSpec& job, Launch launch, InputStream* input);

  // For the end of any child of the step.
  void overhear(pid_t pid);

  void arm(Poller& poller);
  void tick(Time now);

  void signal(int number) const;
  void resize(const wire::WindowSize& window) const;
  // As if the rank had written it to its stderr.
  void print(const std::string& text);

  // One that has aborted may be slow to die, but is no victim.
  void mark_as_victim() { victim_ = victim_ || !mpi_.has_failed(); }

  [[nodiscard]] wire::RankExit reaped(int status, const rusage& usage);
  void close_streams();

  [[nodiscard]] uint32_t number() const { return place_.rank(); }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] pid_t session() const { return session_; }  // which outlasts it
  [[nodiscard]] bool have_leftovers_exceeded_limit() const;
  [[nodiscard]] bool is_running() const { return pid_ != 0; }
  [[nodiscard]] bool has_open_output() const;
  [[nodiscard]] MpiProgress& mpi() { return mpi_; }

 private:
  [[nodiscard]] Fd open_output(bool is_stderr, const wire::Stdio& stdio);
  [[nodiscard]] Fd open_interactive(const wire::Stdio& stdio, InputStream& input);

  const wire::RankPlace& place_;
  Uplink& uplink_;
  pid_t pid_ = 0;
  pid_t session_ = 0;
  bool victim_ = false;
  bool was_out_of_memory_ = false;
  MpiProgress mpi_;
  std::optional<MemoryLimit> limit_;
  std::string recent_;
  std::list<OutputStream> outputs_;
};

}  // namespace beo::step

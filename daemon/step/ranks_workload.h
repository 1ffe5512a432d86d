#pragma once

#include <deque>
#include <optional>

#include "daemon/step/checks/preflight.h"
#include "daemon/step/limits/memory_limit.h"
#include "daemon/step/mpirun/proxies.h"
#include "daemon/step/pmi/process_manager.h"
#include "daemon/step/process/leftovers.h"
#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// A job's ranks on one node. It is ready when the checks have passed, and starts the ranks when
// every node is ready. A script is the one rank of its job; its other nodes run only the proxies
// of its mpirun.
class RanksWorkload final : public Workload {
 public:
  explicit RanksWorkload(Context& context);

  void obey(const wire::ToStep& order) override;
  void on_reconnect() override;
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override;

 private:
  enum class Stage { preparing, refused, ready, started };

  void start_checks(const wire::Expectation& expectation);
  void report_checks();
  void launch();
  void spawn(const wire::World& description);
  void start_ranks(size_t first, const pmi::World* world);
  [[nodiscard]] Launch prepare_rank(size_t index, const pmi::World* world);
  void resize(const wire::Resize& request);
  void watch_ranks(Time now);
  void wind_down(Time now);
  [[nodiscard]] bool any_running() const;
  [[nodiscard]] bool is_busy() const;

  Context& context_;
  NodeFacts facts_;
  std::optional<Preflight> preflight_;
  InputStream input_;
  MemoryWatch memory_;
  std::deque<Rank> ranks_;  // as in the spec's place, to which each spawn adds
  Leftovers leftovers_{context_, ranks_};
  std::optional<ProcessManager> pmi_;
  std::optional<Proxies> proxies_;
  std::optional<RshListener> rsh_;
  Stage stage_ = Stage::preparing;
  std::optional<Time> time_limit_;
  wire::WindowSize window_;
  std::optional<Time> restore_window_at_;
};

}  // namespace beo::step

#pragma once

#include <deque>
#include <optional>

#include "daemon/step/launcher_door.h"
#include "daemon/step/memory_watch.h"
#include "daemon/step/preflight.h"
#include "daemon/step/proxies.h"
#include "daemon/step/rank.h"
#include "daemon/step/workload.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// A job's ranks on one node. It is ready when the checks have passed and mpirun has started a stub
// for each rank, and starts the ranks when every node is ready.
class RanksWorkload final : public Workload {
 public:
  explicit RanksWorkload(Context& context);

  void obey(const wire::ToStep& order) override;
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override;

 private:
  enum class Stage { preparing, refused, ready, started };

  void start_checks(const wire::Expectation& expectation);
  [[nodiscard]] bool is_checked() const;
  [[nodiscard]] bool is_wired() const;
  void take_stub(Stub stub);
  void on_launcher_gone(const Error& error);
  void prepare(Time now);
  void start_ranks();
  void resize(const wire::Resize& request);
  void watch_ranks(Time now);
  void wind_down(Time now);
  [[nodiscard]] bool any_running() const;

  Context& context_;
  NodeFacts facts_;
  std::optional<Preflight> preflight_;
  std::optional<Proxies> proxies_;
  std::optional<LauncherDoor> launchers_;  // for a script's mpirun
  std::optional<Error> proxy_trouble_;
  InputStream input_;
  MemoryWatch memory_;
  std::deque<Rank> ranks_;
  Stage stage_ = Stage::preparing;
  bool mpi_started_ = false;
  bool has_spawned_ = false;
  std::optional<Time> time_limit_;
  wire::WindowSize window_;
  std::optional<Time> restore_window_at_;
};

}  // namespace beo::step

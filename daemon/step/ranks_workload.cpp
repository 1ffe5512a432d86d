#include "daemon/step/ranks_workload.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/step/node_facts.h"
#include "daemon/step/script_setup.h"
#include "daemon/step/shared_memory.h"
#include "lib/base/text.h"
#include "lib/checks/launch_check.h"
#include "lib/checks/signal_cause.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"
#include "lib/wire/problem.h"
#include "lib/wire/stop_times.h"

namespace beo::step {

RanksWorkload::RanksWorkload(Context& context)
    : context_(context), facts_(gather_facts(context)), input_(context.uplink) {
  for (const auto& place : context.spec.place().ranks()) ranks_.emplace_back(place, context.uplink);
  wire::JobSpec& job = *context.spec.mutable_job();
  if (!job.mpirun().empty() || job.is_script())
    proxies_.emplace(context, facts_, [this](Stub stub) { take_stub(std::move(stub)); });
  if (job.is_script() && !ranks_.empty()) launchers_.emplace(context);
  if (job.is_trial()) job.mutable_command()->mutable_argv(0)->insert(0, context.programs + "/");
  if (job.share_paths().empty()) start_checks({});
}

void RanksWorkload::start_checks(const wire::Expectation& expectation) {
  if (preflight_ || context_.spec.job().skip_checks()) return;
  preflight_.emplace(context_.spec.job(), [&] {
    if (const auto finding = check_launch(context_.spec, expectation)) throw Error(*finding);
    return std::string();
  });
}

bool RanksWorkload::is_checked() const {
  return preflight_ ? preflight_->is_over() : context_.spec.job().skip_checks();
}

bool RanksWorkload::is_wired() const {
  return context_.spec.job().mpirun().empty() || std::ranges::all_of(ranks_, &Rank::has_had_stub);
}

void RanksWorkload::obey(const wire::ToStep& order) {
  if (order.has_input()) input_.add(order.input());
  if (order.has_resize()) resize(order.resize());
  if (order.has_signal()) {
    for (const Rank& rank : ranks_) rank.signal(order.signal());
  }
  if (order.has_proxy_end() && launchers_) launchers_->let_go(order.proxy_end());
  if (context_.shutdown.has_begun()) return;
  if (order.has_expectation()) start_checks(order.expectation());
  if (order.has_proxy() && proxies_) proxies_->start(order.proxy());
  if (order.has_go()) facts_.master_port = order.master_port();
  if (order.has_go() && stage_ == Stage::ready) start_ranks();
  // A repeated order to start can put this step in the place of one that was ready and died.
  if (order.has_go() && stage_ != Stage::started)
    throw Error("the job's step on {host} was killed");
}

void RanksWorkload::take_stub(Stub stub) {
  const Environment given(stub.words);
  const auto number = given.get(stub.pmi ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  for (Rank& rank : ranks_) {
    if (number == std::to_string(rank.number()) && !rank.has_had_stub()) {
      return rank.take_stub(std::move(stub));
    }
  }
  if (stage_ != Stage::preparing) return;
  on_launcher_gone(Error("mpirun starts rank " + printable(number.value_or("?")) +
                             " on {host}, where beoctl has not put it",
                         "place ranks with -np, -ppn or -f, and not with --mpi-arg",
                         exit_code::refused));
}

void RanksWorkload::start_ranks() {
  stage_ = Stage::started;
  const wire::JobSpec& job = context_.spec.job();
  if (job.time_limit_ms() != 0) time_limit_ = Clock::now() + Millis(job.time_limit_ms());
  memory_.tick(Clock::now());

  wire::StepEvent event;
  event.mutable_started()->set_step_pid(getpid());
  int local_rank = 0;
  for (Rank& rank : ranks_) {
    rank.start(job,
               launchers_ ? prepare_script(context_, launchers_->path())
                          : rank_environment(context_.id, context_.spec, local_rank, facts_,
                                             rank.launcher_environment()),
               rank.number() == 0 ? &input_ : nullptr);
    wire::RankProcess& process = *event.mutable_started()->add_ranks();
    process.set_rank(rank.number());
    process.set_pid(rank.pid());
    *process.mutable_cpus() = context_.spec.place().ranks(local_rank++).cpus();
  }
  context_.uplink.report(std::move(event));
}

// Programs redraw only when the size changes, so for a redraw it is wrong for a moment.
void RanksWorkload::resize(const wire::Resize& request) {
  wire::WindowSize window = window_ = request.window();
  if (stage_ != Stage::started) {
    *context_.spec.mutable_job()->mutable_stdio()->mutable_window() = window;
  } else if (request.redraw() && window.rows() > 1) {
    window.set_rows(window.rows() - 1);
    restore_window_at_ = Clock::now() + Millis(150);
  }
  for (const Rank& rank : ranks_) rank.resize(window);
}

void RanksWorkload::arm(Poller& poller) {
  if (preflight_) preflight_->arm(poller);
  if (proxies_) proxies_->arm(poller);
  if (launchers_) launchers_->arm(poller);
  input_.arm(poller);
  const std::function<void()> on_stub_gone = [this] {
    on_launcher_gone(Error(
        launcher::mpi_name(context_.spec.job().mpirun()) + "'s proxy on {host} gave up on the job",
        "", 0));
  };
  for (Rank& rank : ranks_) rank.arm(poller, on_stub_gone);
  poller.wake_at(restore_window_at_);
  if (context_.shutdown.has_begun()) return;
  if (stage_ == Stage::preparing && proxies_ && is_checked()) {
    poller.wake_at(proxies_->deadline());
  }
  if (!any_running()) return;
  poller.wake_at(time_limit_);
  memory_.arm(poller);
}

void RanksWorkload::on_launcher_gone(const Error& error) {
  // A fault of this node's MPICH takes mpirun down, and must be told before the job is stopped.
  if (stage_ == Stage::preparing && error.code() == exit_code::refused) {
    stage_ = Stage::refused;
    context_.report_refusal(error);
  }
  if (stage_ == Stage::preparing && !proxy_trouble_) proxy_trouble_ = error;
  if (stage_ == Stage::ready || any_running()) context_.report_breakdown(error);
}

void RanksWorkload::reaped(pid_t pid, int status, const rusage& usage) {
  if (preflight_) preflight_->reaped(pid, status);
  if (const auto trouble = proxies_ ? proxies_->reaped(pid, status) : std::nullopt) {
    on_launcher_gone(*trouble);
  }
  for (Rank& rank : ranks_) rank.overhear(pid);
  const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
  if (rank == ranks_.end()) return;
  if (rank->number() == 0) input_.close();
  wire::StepEvent event;
  *event.mutable_exit() = rank->reaped(status, usage);
  memory_.examine(*event.mutable_exit());
  if (const auto cause = likely_cause(event.exit().signal(), context_.spec))
    *event.mutable_exit()->mutable_likely_cause() = wire::to_problem(*cause);
  context_.uplink.report(std::move(event));
  // The whole job was this rank, so there is no need to ask the controller what follows.
  if (context_.spec.size() == 1 && !proxies_ && status == 0)
    context_.shutdown.begin(wire::stop_after_success(), Clock::now());
}

void RanksWorkload::tick(Time now) {
  if (preflight_) preflight_->tick(now);
  if (proxies_) proxies_->tick(now);
  input_.tick(now);
  for (Rank& rank : ranks_) rank.tick(now);
  if (restore_window_at_ && now >= *restore_window_at_) {
    restore_window_at_.reset();
    for (const Rank& rank : ranks_) rank.resize(window_);
  }
  if (!context_.shutdown.has_begun()) {
    if (stage_ == Stage::preparing) prepare(now);
    if (any_running()) watch_ranks(now);
  }
  if (context_.shutdown.has_begun()) wind_down(now);
}

void RanksWorkload::prepare(Time now) {
  if (!is_checked()) return;
  const bool wired = is_wired();
  std::optional<Error> trouble =
      preflight_ && preflight_->finding() ? preflight_->finding() : proxy_trouble_;
  if (!trouble && !wired && now >= proxies_->deadline().value_or(Time::max())) {
    trouble = proxies_->cannot_reach_mpirun();
  }
  if (trouble) {
    stage_ = Stage::refused;
    context_.report_refusal(*trouble);
  } else if (wired) {
    stage_ = Stage::ready;
    const bool has_rank_0 = !ranks_.empty() && ranks_[0].number() == 0;
    context_.report_ready(has_rank_0 ? pick_port(context_.spec.mpi_ports(), port_seed(context_.id))
                                     : 0);
  }
}

void RanksWorkload::watch_ranks(Time now) {
  memory_.tick(now);
  const auto in_mpi = [](const Rank& rank) { return rank.phase() != wire::BEFORE_INIT; };
  if (open_mpi::is_launcher(context_.spec.job().mpirun()) &&
      std::ranges::any_of(ranks_, &Rank::speaks_to_hydra)) {
    throw Error("the program loads MPICH on {host}, but the launcher is Open MPI's",
                "add --mpi mpich", exit_code::refused);
  }
  wire::StepEvent event;
  if (!mpi_started_ && std::ranges::any_of(ranks_, in_mpi)) {
    mpi_started_ = true;
    event.set_mpi_started(true);
    context_.uplink.report(event);
  }
  if (!has_spawned_ && std::ranges::any_of(ranks_, &Rank::has_spawned)) {
    has_spawned_ = true;
    event.set_has_spawned(true);
    context_.uplink.report(event);
  }
  if (time_limit_ && now >= *time_limit_) {
    event.set_timed_out(true);
    context_.uplink.report(event);
    context_.shutdown.begin(wire::stop_on_request(), now);
  }
}

void RanksWorkload::wind_down(Time now) {
  Shutdown& shutdown = context_.shutdown;
  if (!shutdown.is_orderly() && !any_running()) {
    // Proxies ignore SIGTERM. One whose ranks have run ends by itself, and killing it would make
    // Hydra cut off the ranks on other nodes that are still in MPI_Finalize.
    if (proxies_ && stage_ != Stage::started) proxies_->kill();
    shutdown.end_settling(now);
  }
  if (!shutdown.is_signalling(now)) return;
  for (Rank& rank : ranks_) {
    rank.mark_as_victim();
    if (!rank.is_running()) rank.release_stub();
  }
}

bool RanksWorkload::any_running() const { return std::ranges::any_of(ranks_, &Rank::is_running); }

void RanksWorkload::finish() {
  if (proxies_) {
    proxies_->tidy();
    remove_shared_memory(context_.folder);
  }
  input_.close();
  for (Rank& rank : ranks_) rank.close_streams();
}

}  // namespace beo::step

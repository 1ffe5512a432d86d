#include "daemon/step/ranks_workload.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/step/mpirun/script_setup.h"
#include "daemon/step/node_facts.h"
#include "lib/diagnosis/launch/launch_check.h"
#include "lib/diagnosis/launch/signal_cause.h"
#include "lib/mpi/ports.h"
#include "lib/schedule/spawn.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::step {
namespace {

// What the parent has asked for, on top of what the job's own ranks get.
void apply_app(const wire::App& app, wire::Command& command, Environment& environment) {
  *command.mutable_argv() = app.argv();
  if (!app.directory().empty()) {
    command.set_directory(app.directory().starts_with('/')
                              ? app.directory()
                              : command.directory() + "/" + app.directory());
    environment.set("PWD", command.directory());
  }
  for (const std::string& entry : app.environment()) environment.put(entry);
  if (!app.search_path().empty())
    environment.set("PATH", app.search_path() + ":" + environment.get("PATH").value_or(""));
}

}  // namespace

RanksWorkload::RanksWorkload(Context& context)
    : context_(context), facts_(gather_facts(context)), input_(context.uplink) {
  for (const auto& place : context.spec.place().ranks()) ranks_.emplace_back(place, context.uplink);
  // The agent may not have read them yet.
  if (access("/dev/nvidiactl", F_OK) == 0) context.spec.set_node_has_gpus(true);
  wire::JobSpec& job = *context.spec.mutable_job();
  if (wire::runs_mpirun(job) && !ranks_.empty()) check_descriptors_for_mpirun(context.spec);
  if (job.is_trial()) job.mutable_command()->mutable_argv(0)->insert(0, context.programs + "/");
  if (job.share_paths().empty()) start_checks({});
  if (wire::serves_pmi(job)) pmi_.emplace(context, facts_);
  if (job.is_script()) proxies_.emplace(context, facts_);
  if (job.is_script() && !ranks_.empty()) rsh_.emplace(context);
}

void RanksWorkload::start_checks(const wire::Expectation& expectation) {
  if (preflight_ || context_.spec.job().skip_checks()) return;
  preflight_.emplace(context_.spec.job(), [&] {
    if (const auto finding = check_launch(context_.spec, expectation)) throw Error(*finding);
    return std::string();
  });
}

void RanksWorkload::obey(const wire::ToStep& order) {
  if (order.has_input()) input_.add(order.input());
  if (order.has_resize()) resize(order.resize());
  if (order.has_signal()) {
    for (const Rank& rank : ranks_) rank.signal(order.signal());
  }
  if (order.has_proxy_end() && rsh_) rsh_->let_go(order.proxy_end());
  // Also while it is ending: a rank that has saved its work must get through MPI_Finalize.
  if (order.has_pmi() && pmi_) pmi_->take(order.pmi());
  if (context_.shutdown.has_begun()) return;
  if (order.has_expectation()) start_checks(order.expectation());
  if (order.has_proxy() && proxies_) proxies_->start(order.proxy());
  if (order.pmi().has_world() && pmi_) spawn(order.pmi().world());
  if (order.has_go()) facts_.master_port = order.master_port();
  if (order.has_go() && stage_ == Stage::ready) launch();
  // A repeated order to start can put this step in the place of one that was ready and died.
  if (order.has_go() && stage_ != Stage::started)
    throw Error("the job's step on {host} was killed");
}

void RanksWorkload::on_reconnect() {
  if (pmi_) pmi_->send_again();
}

void RanksWorkload::launch() {
  stage_ = Stage::started;
  const wire::JobSpec& job = context_.spec.job();
  if (job.time_limit_ms() != 0) time_limit_ = Clock::now() + Millis(job.time_limit_ms());
  memory_.start(Clock::now());
  start_ranks(0, pmi_ ? pmi_->add_world(context_.spec.world()) : nullptr);
}

void RanksWorkload::spawn(const wire::World& description) {
  const pmi::World* const world = pmi_->add_world(description);
  if (world == nullptr) return;
  wire::NodePlace& place = *context_.spec.mutable_place();
  context_.spec.set_size(std::max(context_.spec.size(), world->job_rank(world->size())));
  const size_t first = ranks_.size();
  for (const uint32_t rank : world->ranks_on(pmi_->node())) {
    wire::RankPlace child = spawned_place(place, world->job_rank(rank));
    ranks_.emplace_back(*place.add_ranks() = std::move(child), context_.uplink);
  }
  if (ranks_.size() != first) start_ranks(first, world);
}

void RanksWorkload::start_ranks(size_t first, const pmi::World* world) {
  // After a fork, the step must copy each page that it writes. So it prepares several ranks, and
  // then forks them with little in between.
  constexpr size_t at_once = 16;
  for (size_t begin = first; begin < ranks_.size(); begin += at_once) {
    const size_t end = std::min(begin + at_once, ranks_.size());
    std::vector<Launch> launches;
    for (size_t index = begin; index < end; ++index) launches.push_back(prepare_rank(index, world));
    for (size_t index = begin; index < end; ++index) {
      Rank& rank = ranks_[index];
      rank.start(context_.spec.job(), std::move(launches[index - begin]),
                 rank.number() == 0 ? &input_ : nullptr);
    }
  }
  wire::StepEvent event;
  event.mutable_started()->set_step_pid(getpid());
  for (size_t index = first; index < ranks_.size(); ++index) {
    wire::RankProcess& process = *event.mutable_started()->add_ranks();
    process.set_rank(ranks_[index].number());
    process.set_pid(ranks_[index].pid());
    *process.mutable_cpus() = context_.spec.place().ranks(static_cast<int>(index)).cpus();
  }
  context_.uplink.report(std::move(event));
}

Launch RanksWorkload::prepare_rank(size_t index, const pmi::World* world) {
  Rank& rank = ranks_[index];
  const wire::JobSpec& job = context_.spec.job();
  if (rsh_) {
    const Script script = prepare_script(context_, rsh_->path());
    return {script.command, script.environment.entries()};
  }
  ProcessManager::Contact contact =
      world != nullptr ? pmi_->admit(rank, *world) : ProcessManager::Contact();
  wire::Command command = wire::command_of(job, rank.number());
  Environment environment = rank_environment(context_.id, context_.spec, static_cast<int>(index),
                                             facts_, contact.variables);
  if (world != nullptr && world->is_spawned()) {
    const uint32_t app = world->app_of(rank.number() - world->job_rank(0));
    apply_app(world->description().origin().apps(static_cast<int>(app)), command, environment);
  }
  return {std::move(command), environment.entries(), std::move(contact.socket)};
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
  if (pmi_) pmi_->arm(poller);
  if (proxies_) proxies_->arm(poller);
  if (rsh_) rsh_->arm(poller);
  input_.arm(poller);
  for (Rank& rank : ranks_) rank.arm(poller);
  poller.wake_at(restore_window_at_);
  if (context_.shutdown.has_begun()) return;
  if (is_busy()) poller.wake_at(time_limit_);
  leftovers_.arm(poller);
  if (any_running()) memory_.arm(poller);
}

void RanksWorkload::reaped(pid_t pid, int status, const rusage& usage) {
  if (preflight_) preflight_->reaped(pid, status);
  if (proxies_) proxies_->reaped(pid, status);
  for (Rank& rank : ranks_) rank.overhear(pid);
  const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
  if (rank == ranks_.end()) {
    if (pmi_) pmi_->reaped(pid, status);
    return;
  }
  if (rank->number() == 0) input_.close();
  if (pmi_) pmi_->dismiss(*rank);
  wire::StepEvent event;
  *event.mutable_exit() = rank->reaped(status, usage);
  memory_.examine(*event.mutable_exit());
  if (const auto cause = likely_cause(event.exit().signal(), context_.spec))
    *event.mutable_exit()->mutable_likely_cause() = wire::to_problem(*cause);
  if (!any_running()) leftovers_.begin();
  context_.uplink.report(std::move(event));
  // The whole job was this rank, so there is no need to ask the controller what follows.
  if (context_.spec.size() == 1 && !proxies_ && status == 0 && !leftovers_.are_awaited())
    context_.shutdown.begin(wire::stop_after_success(), Clock::now());
}

void RanksWorkload::tick(Time now) {
  if (preflight_) preflight_->tick(now);
  if (pmi_) pmi_->tick(now);
  if (proxies_) proxies_->tick(now);
  input_.tick(now);
  for (Rank& rank : ranks_) rank.tick(now);
  if (restore_window_at_ && now >= *restore_window_at_) {
    restore_window_at_.reset();
    for (const Rank& rank : ranks_) rank.resize(window_);
  }
  if (!context_.shutdown.has_begun()) {
    if (stage_ == Stage::preparing) report_checks();
    leftovers_.tick();
    if (is_busy()) watch_ranks(now);
  }
  if (context_.shutdown.has_begun()) wind_down(now);
}

void RanksWorkload::report_checks() {
  if (!(preflight_ ? preflight_->is_over() : context_.spec.job().skip_checks())) return;
  if (preflight_ && preflight_->finding()) {
    stage_ = Stage::refused;
    return context_.report_refusal(*preflight_->finding());
  }
  stage_ = Stage::ready;
  const bool has_rank_0 = !ranks_.empty() && ranks_[0].number() == 0;
  context_.report_ready(has_rank_0 ? pick_port(context_.spec.mpi_ports(), port_seed(context_.id))
                                   : 0);
}

void RanksWorkload::watch_ranks(Time now) {
  memory_.tick(now);
  if (!time_limit_ || now < *time_limit_) return;
  wire::StepEvent event;
  event.set_timed_out(true);
  context_.uplink.report(std::move(event));
  context_.shutdown.begin(wire::stop_on_request(), now);
}

void RanksWorkload::wind_down(Time now) {
  Shutdown& shutdown = context_.shutdown;
  if (!any_running()) {
    if (pmi_) pmi_->stop();
    if (!shutdown.is_orderly()) shutdown.end_settling(now);
  }
  if (!shutdown.is_signalling(now)) return;
  leftovers_.note_daemons();
  if (pmi_ && shutdown.is_killing(now)) pmi_->stop();
  for (Rank& rank : ranks_) rank.mark_as_victim();
}

bool RanksWorkload::any_running() const { return std::ranges::any_of(ranks_, &Rank::is_running); }

// A script is not over until the jobs that it has started are.
bool RanksWorkload::is_busy() const {
  return any_running() || leftovers_.are_awaited() || (rsh_ && stage_ == Stage::started);
}

void RanksWorkload::finish() {
  if (proxies_) proxies_->tidy();
  if (pmi_ || proxies_) remove_shared_memory(context_.folder);
  input_.close();
  for (Rank& rank : ranks_) rank.close_streams();
}

}  // namespace beo::step

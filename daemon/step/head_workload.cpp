#include "daemon/step/head_workload.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/base/text.h"
#include "lib/checks/expectation.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/ports.h"
#include "lib/wire/frame.h"

namespace beo::step {
namespace {

// Without enough, mpirun fails in the middle of the launch, with words about a pipe.
void check_descriptors(uint64_t nodes) {
  const uint64_t needed = (4 * nodes) + 32;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  throw Error(
      fmt::format("mpirun needs {} open files for {} nodes, and may have only {} on {{host}}",
                  needed, nodes, limit.rlim_cur),
      "raise nofile in /etc/security/limits.conf, log in again, then: beoctl down; beoctl up",
      exit_code::refused);
}

}  // namespace

HeadWorkload::HeadWorkload(Context& context)
    : context_(context), is_open_mpi_(open_mpi::is_launcher(context.spec.job().mpirun())) {
  const wire::JobSpec& job = context.spec.job();
  if (!job.mpirun().empty()) start_mpirun();
  if (job.share_paths().empty()) {
    context_.report_ready();
  } else {
    look_.emplace(job, [&job] { return expect_of(job).SerializeAsString(); });
  }
}

void HeadWorkload::start_mpirun() {
  const wire::StepSpec& spec = context_.spec;
  check_descriptors(spec.launches().nodes_size());
  door_.emplace(context_);
  const std::string hosts =
      context_.write("machinefile", launcher::hosts_text(spec.job().mpirun(), spec.launches()));
  Environment job(spec.job().command().environment());
  confine_launcher(job, spec.mpi_ports(), port_seed(context_.id));
  Environment environment = hydra::base_environment(job);
  environment.set(hydra::launcher_socket_variable, door_->path());
  wire::Command setting;
  setting.set_directory("/");
  setting.set_umask(077);
  std::vector<std::string> words =
      launcher::command(spec.job(), context_.programs, hosts, spec.size());
  if (is_open_mpi_) {
    environment.set("PATH", parent_of(words[0]) + ":/usr/bin:/bin");
    words[0] = open_mpi::call_by_name(environment, words[0]);
    open_mpi::add_settings(environment, context_.programs, hosts, spec.launches());
    open_mpi::prepare_mpirun(environment, setting, job, context_.folder, spec.launches());
  } else {
    environment.set("HYDRA_LAUNCHER_AUTOFORK", "0");  // or it starts the head's proxy by itself
    setting.set_directory(spec.job().command().directory());  // for what MPI_Comm_spawn starts
  }
  const Fd out = stdout_.open();
  mpirun_.emplace(Child{.argv = words,
                        .environment = environment.entries(),
                        .stdio = {-1, out.get(), -1},
                        .caller = &setting,
                        .needs_directory = false});
}

void HeadWorkload::obey(const wire::ToStep& order) {
  has_launched_ = has_launched_ || order.has_go();
  has_spawned_ = has_spawned_ || order.has_has_spawned();
}

void HeadWorkload::report_look() {
  if (look_->finding()) return context_.report_refusal(*look_->finding());
  wire::StepEvent event;
  *event.mutable_expectation() =
      wire::parse<wire::Expectation>(look_->result()).value_or(wire::Expectation());
  context_.uplink.report(std::move(event));
  context_.report_ready();
}

void HeadWorkload::arm(Poller& poller) {
  if (look_) look_->arm(poller);
  if (door_) door_->arm(poller);
  if (!mpirun_ || !context_.uplink.takes_output()) return;
  mpirun_->arm(poller);
  stdout_.arm(poller);
}

// Hydra cannot end well before the shutdown, because it waits for its launchers.
void HeadWorkload::reaped(pid_t pid, int status, const rusage& /*usage*/) {
  if (look_) look_->reaped(pid, status);
  if (!mpirun_ || !mpirun_->reaped(pid) || (is_open_mpi_ && status == 0 && has_launched_)) return;
  const bool only_a_result = WIFEXITED(status) && (has_spawned_ || context_.shutdown.has_begun() ||
                                                   hydra::lost_its_peer(mpirun_->text()) ||
                                                   open_mpi::is_obituary(mpirun_->text()));
  context_.report_breakdown(
      Error("mpirun " + describe_status(status) + " on {host}" + mpirun_->first_lines(), "",
            only_a_result ? 0 : exit_code::refused));
}

// What MPI_Comm_spawn has started prints through mpirun, and so do Open MPI's errors. Hydra has
// nothing to say of its own that would be true of more than a stub.
void HeadWorkload::pass_output_on() {
  const bool is_wanted = has_spawned_ || !context_.spec.job().mpi_arguments().empty();
  if (!has_launched_ || !(is_open_mpi_ || (is_wanted && context_.shutdown.is_orderly()))) return;
  const auto pass_on = [&](std::string text, bool is_stderr) {
    if (text.empty()) return;
    wire::Chunk chunk;
    chunk.set_is_stderr(is_stderr);
    chunk.set_data(std::move(text));
    context_.uplink.add_output(std::move(chunk));
  };
  pass_on(stdout_.take_lines(), false);
  const std::string errors = mpirun_->output().take_lines();
  pass_on(is_open_mpi_ && !has_spawned_ ? messages_.without_obituaries(errors) : errors, true);
  // Hydra only prints this, and the parents wait for ever.
  if (has_spawned_ && !is_open_mpi_ && errors.find("execvp error on file") != errors.npos)
    context_.report_breakdown(
        Error("MPI_Comm_spawn could not start its program", "", exit_code::refused));
}

void HeadWorkload::tick(Time now) {
  if (look_) look_->tick(now);
  if (look_ && look_->is_over()) {
    if (!context_.shutdown.has_begun()) report_look();
    look_.reset();
  }
  if (!mpirun_) return;
  pass_output_on();
  if (!context_.shutdown.has_begun()) return;
  door_->let_all_go();
  if (context_.shutdown.is_signalling(now)) mpirun_->kill();  // it may be waiting for a lost proxy
}

void HeadWorkload::finish() {
  if (!mpirun_) return;
  stdout_.drain();
  pass_output_on();
}

}  // namespace beo::step

#include "daemon/step/head_workload.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/checks/expectation.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/ports.h"
#include "lib/wire/frame.h"

namespace beo::step {

HeadWorkload::HeadWorkload(Context& context) : context_(context) {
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
  door_.emplace(context_.folder, [this](Stub stub) { take_launcher(std::move(stub)); });
  const std::string machinefile = context_.folder + "/machinefile";
  if (!write_all(open_file(machinefile, O_WRONLY | O_CREAT | O_TRUNC).get(), spec.machinefile())) {
    throw_errno("cannot write " + machinefile + " on {host}");
  }
  Environment job(spec.job().command().environment());
  confine_launcher(job, spec.mpi_ports());
  mpirun_.emplace(
      hydra::mpirun_command(spec.job().mpirun(), context_.programs, machinefile, spec.size()),
      hydra::mpirun_environment(job, door_->path()).entries());
}

void HeadWorkload::take_launcher(Stub stub) {
  const auto call = hydra::parse_launch(stub.words);
  if (!call) return;
  wire::StepEvent event;
  wire::Proxy& proxy = *event.mutable_wants_proxy();
  proxy.set_number(launchers_.size());
  proxy.set_node(call->node);
  proxy.mutable_argv()->Assign(call->argv.begin(), call->argv.end());
  context_.uplink.report(std::move(event));
  launchers_.push_back(std::move(stub.connection));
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
  if (mpirun_) mpirun_->arm(poller);
}

// mpirun cannot end well before the shutdown, because it waits for its launchers.
void HeadWorkload::reaped(pid_t pid, int status, const rusage& /*usage*/) {
  if (look_) look_->reaped(pid, status);
  if (!mpirun_ || !mpirun_->reaped(pid)) return;
  const bool only_a_result =
      WIFEXITED(status) && (context_.shutdown.has_begun() || hydra::lost_its_peer(mpirun_->text()));
  context_.report_breakdown(
      Error("mpirun " + describe_status(status) + " on {host}" + mpirun_->first_lines(), "",
            only_a_result ? 0 : exit_code::refused));
}

void HeadWorkload::tick(Time now) {
  if (look_) look_->tick(now);
  if (look_ && look_->is_over()) {
    if (!context_.shutdown.has_begun()) report_look();
    look_.reset();
  }
  if (!context_.shutdown.has_begun() || !mpirun_) return;
  launchers_.clear();
  if (context_.shutdown.is_signalling(now)) mpirun_->kill();  // it may be waiting for a lost proxy
}

}  // namespace beo::step

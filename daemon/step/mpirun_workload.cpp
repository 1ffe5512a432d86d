#include "daemon/step/mpirun_workload.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/mpi/hydra.h"

namespace beo::step {

MpirunWorkload::MpirunWorkload(Context& context)
    : context_(context),
      door_(context.folder, [this](Stub stub) { take_launcher(std::move(stub)); }),
      mpirun_(start_mpirun()) {
  context_.report_ready();
}

Errand MpirunWorkload::start_mpirun() const {
  const wire::StepSpec& spec = context_.spec;
  const std::string machinefile = context_.folder + "/machinefile";
  if (!write_all(open_file(machinefile, O_WRONLY | O_CREAT | O_TRUNC).get(), spec.machinefile())) {
    throw_errno("cannot write " + machinefile + " on {host}");
  }
  const Environment job(spec.job().command().environment());
  return {hydra::mpirun_command(spec.job().mpirun(), context_.programs, machinefile, spec.size()),
          hydra::mpirun_environment(job, door_.path()).entries()};
}

void MpirunWorkload::take_launcher(Stub stub) {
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

void MpirunWorkload::arm(Poller& poller) {
  door_.arm(poller);
  mpirun_.arm(poller);
}

// It cannot end well before the shutdown, because it waits for its launchers.
void MpirunWorkload::reaped(pid_t pid, int status, const rusage& /*usage*/) {
  if (!mpirun_.reaped(pid)) return;
  const bool only_a_result =
      WIFEXITED(status) && (context_.shutdown.has_begun() || hydra::lost_its_peer(mpirun_.text()));
  context_.report_breakdown(
      Error("mpirun " + describe_status(status) + " on {host}" + mpirun_.first_lines(), "",
            only_a_result ? 0 : exit_code::refused));
}

void MpirunWorkload::tick(Time now) {
  if (!context_.shutdown.has_begun()) return;
  launchers_.clear();
  if (context_.shutdown.is_signalling(now)) mpirun_.kill();  // it may be waiting for a lost proxy
}

}  // namespace beo::step

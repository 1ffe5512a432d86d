#include "daemon/step/proxies.h"

#include <sys/wait.h>

#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/mpi/hydra.h"

namespace beo::step {
namespace {

constexpr std::chrono::seconds time_to_connect{20};

}  // namespace

Proxies::Proxies(const Context& context, std::function<void(Stub)> on_stub)
    : context_(context), door_(context.folder, std::move(on_stub)) {}

void Proxies::start(const wire::Proxy& request) {
  const Environment job(context_.spec.job().command().environment());
  running_.try_emplace(request.number(),
                       std::vector<std::string>(request.argv().begin(), request.argv().end()),
                       hydra::proxy_environment(job, context_.programs, door_.path()).entries());
  if (!deadline_) deadline_ = Clock::now() + time_to_connect;
}

void Proxies::arm(Poller& poller) {
  door_.arm(poller);
  for (auto& [number, proxy] : running_) proxy.arm(poller);
}

void Proxies::kill() const {
  for (const auto& [number, proxy] : running_) proxy.kill();
}

Error Proxies::cannot_reach_mpirun() {
  return Error("MPICH's proxy on {host} cannot connect to mpirun on the head",
               "let the head's firewall accept TCP from the nodes on every port, or on those of "
               "network.port_range; see: beoctl doctor");
}

std::optional<Error> Proxies::reaped(pid_t pid, int status) {
  for (auto& [number, proxy] : running_) {
    if (!proxy.reaped(pid) || number != running_.begin()->first) continue;
    const auto says = [&text = proxy.text()](const char* words) {
      return text.find(words) != std::string::npos;
    };
    if (WIFEXITED(status) && WEXITSTATUS(status) == exit_code::not_found && says("cannot run")) {
      return Error("MPICH is not installed on {host}, or not in " +
                       parent_of(context_.spec.job().mpirun()) + " as on the head",
                   "beoctl exec --sudo -w {hosts} apt-get -y install mpich", exit_code::refused);
    }
    if (says("unable to connect")) return cannot_reach_mpirun();
    if (says("does not match proxy version")) {
      return Error("MPICH on {host} is not the version that the head has",
                   "install the same version everywhere; `beoctl doctor` shows each node's",
                   exit_code::refused);
    }
    if (hydra::lost_its_peer(proxy.text()))
      return Error("MPICH's proxy on {host} lost its connection to mpirun", "", 0);
    return Error("MPICH's proxy " + describe_status(status) + " on {host}" + proxy.first_lines());
  }
  return std::nullopt;
}

}  // namespace beo::step

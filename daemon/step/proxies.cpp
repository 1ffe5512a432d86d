#include "daemon/step/proxies.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/base/units.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/open_mpi.h"

namespace beo::step {
namespace {

constexpr std::chrono::seconds time_to_connect{20};

}  // namespace

Proxies::Proxies(Context& context, const NodeFacts& facts, std::function<void(Stub)> on_stub)
    : context_(context), facts_(facts), door_(context.folder + "/stubs", std::move(on_stub)) {}

Child Proxies::proxy_for_stubs() {
  // It hands this on to what MPI_Comm_spawn starts, and sends none of it over the network.
  Environment environment = node_environment(context_.id, context_.spec, facts_);
  environment.set("PATH",
                  context_.programs + ":" + environment.get("PATH").value_or("/usr/bin:/bin"));
  environment.set(hydra::rank_socket_variable, door_.path());
  // The limit on the stack is also that on the environment.
  setting_.set_directory("/");
  setting_.set_umask(077);
  for (const wire::Limit& limit : context_.spec.job().command().limits()) {
    if (limit.resource() == RLIMIT_STACK) *setting_.add_limits() = limit;
  }
  return {.environment = environment.entries(), .caller = &setting_};
}

Child Proxies::proxy_for_programs() {
  const wire::NodePlace& place = context_.spec.place();
  Child child{.environment = node_environment(context_.id, context_.spec, facts_).entries(),
              .caller = &context_.spec.job().command()};
  for (const wire::NodePlace& held : context_.spec.launches().nodes()) {
    for (const wire::RankPlace& rank : held.ranks()) {
      if (held.node() == place.node())
        child.cpus.insert(child.cpus.end(), rank.cpus().begin(), rank.cpus().end());
    }
  }
  return child;
}

void Proxies::start(const wire::Proxy& request) {
  if (running_.contains(request.number()) || request.argv().empty()) return;
  const bool is_script = context_.spec.job().is_script();
  const bool is_for_stubs = !is_script && !first_;
  Child child = is_for_stubs ? proxy_for_stubs() : proxy_for_programs();
  child.argv.assign(request.argv().begin(), request.argv().end());
  if (is_script && !context_.spec.job().skip_checks())
    child.environment.emplace_back(open_mpi::is_proxy_call(child.argv) ? "BEO_LAUNCHER=openmpi"
                                                                       : "BEO_LAUNCHER=mpich");
  if (const uint64_t bytes = context_.spec.place().memory_bytes(); is_script && bytes != 0)
    child.cgroup = limits_.try_emplace(request.number(), bytes).first->second.cgroup();
  try {
    running_.try_emplace(request.number(), std::move(child));
  } catch (const Error&) {
    limits_.erase(request.number());  // each limit must have a proxy to watch
    throw;
  }
  if (!is_for_stubs) return;
  first_ = request.number();
  deadline_ = Clock::now() + time_to_connect;
}

void Proxies::arm(Poller& poller) {
  door_.arm(poller);
  for (auto& [number, proxy] : running_) proxy.arm(poller);
  for (auto& [number, limit] : limits_) limit.arm(poller);
}

void Proxies::tick(Time now) {
  for (auto& [number, limit] : limits_) limit.tick(running_.at(number).pid(), now);
}

void Proxies::kill() const {
  for (const auto& [number, proxy] : running_) proxy.kill();
}

Error Proxies::cannot_reach_mpirun() const {
  return Error(launcher::mpi_name(context_.spec.job().mpirun()) +
                   "'s proxy on {host} cannot connect to mpirun on the head",
               "let the head's firewall accept TCP from the nodes on every port, or on those of "
               "network.port_range; see: beoctl doctor");
}

Error Proxies::explain(const Errand& proxy, int status) const {
  const std::string& mpirun = context_.spec.job().mpirun();
  const std::string mpi = launcher::mpi_name(mpirun);
  const auto says = [&](const char* words) {
    return proxy.text().find(words) != std::string::npos;
  };
  if (says("Argument list too long")) {
    return Error("the environment is too large for {host}",
                 "unset large variables, or raise the hard limit on the stack there",
                 exit_code::refused);
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) >= exit_code::not_executable &&
      WEXITSTATUS(status) <= exit_code::not_found && (says("cannot run") || says("orted: "))) {
    return Error(
        mpi + " is not installed on {host}, or not in " + parent_of(mpirun) + " as on the head",
        std::string("beoctl exec --sudo -w {hosts} apt-get -y install ") +
            (open_mpi::is_launcher(mpirun) ? "openmpi-bin" : "mpich"),
        exit_code::refused);
  }
  if (says("unable to connect") || says("unable to complete a TCP connection"))
    return cannot_reach_mpirun();
  if (says("does not match proxy version")) {
    return Error("MPICH on {host} is not the version that the head has",
                 "install the same version everywhere; `beoctl doctor` shows each node's",
                 exit_code::refused);
  }
  if (hydra::lost_its_peer(proxy.text()) ||
      (open_mpi::is_launcher(mpirun) && WIFEXITED(status) && proxy.text().empty()))
    return Error(mpi + "'s proxy on {host} lost its connection to mpirun", "", 0);
  return Error(mpi + "'s proxy " + describe_status(status) + " on {host}" + proxy.first_lines());
}

std::optional<Error> Proxies::reaped(pid_t pid, int status) {
  for (auto& [number, limit] : limits_) limit.reaped(pid);
  for (auto& [number, proxy] : running_) {
    if (!proxy.reaped(pid)) continue;
    if (number == first_) return explain(proxy, status);
    if (!context_.spec.job().is_script()) continue;
    const wire::NodePlace& place = context_.spec.place();
    wire::StepEvent event;
    wire::ProxyEnd& end = *event.mutable_proxy_end();
    end.set_number(number);
    if (status != 0 && !proxy.text().empty())
      end.set_failure("on " + place.node() + ":" + proxy.first_lines());
    if (WIFSIGNALED(status))
      end.set_failure("mpirun's proxy on " + place.node() + " " + describe_status(status));
    if (limits_.contains(number) && limits_.at(number).was_exceeded())
      end.set_failure("the ranks on " + place.node() + " went over their --mem of together " +
                      format_size(place.memory_bytes()));
    limits_.erase(number);
    context_.uplink.report(std::move(event));
  }
  return std::nullopt;
}

}  // namespace beo::step

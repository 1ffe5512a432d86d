#include "daemon/step/mpirun/proxies.h"

#include <sys/wait.h>

#include "lib/base/signal_names.h"
#include "lib/base/units.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/open_mpi.h"

namespace beo::step {

void Proxies::start(const wire::Proxy& request) {
  if (running_.contains(request.number()) || request.argv().empty()) return;
  const wire::StepSpec& spec = context_.spec;
  Child child{.argv = {request.argv().begin(), request.argv().end()},
              .environment = node_environment(context_.id, spec, facts_).entries(),
              .caller = &spec.job().command()};
  for (const wire::RankPlace& rank : launcher::place_here(spec).ranks())
    child.cpus.insert(child.cpus.end(), rank.cpus().begin(), rank.cpus().end());
  if (!spec.job().skip_checks())
    child.environment.emplace_back(open_mpi::is_proxy_call(child.argv) ? "BEO_LAUNCHER=openmpi"
                                                                       : "BEO_LAUNCHER=mpich");
  if (const uint64_t bytes = spec.place().memory_bytes(); bytes != 0)
    child.cgroup = limits_.try_emplace(request.number(), bytes).first->second.cgroup();
  try {
    running_.try_emplace(request.number(), std::move(child));
  } catch (const Error&) {
    limits_.erase(request.number());  // each limit must have a proxy to watch
    throw;
  }
}

void Proxies::arm(Poller& poller) {
  for (auto& [number, proxy] : running_) proxy.arm(poller);
  for (auto& [number, limit] : limits_) limit.arm(poller);
}

void Proxies::tick(Time now) {
  for (auto& [number, limit] : limits_) limit.tick(running_.at(number).pid(), now);
}

void Proxies::reaped(pid_t pid, int status) {
  for (auto& [number, limit] : limits_) limit.reaped(pid);
  for (auto& [number, proxy] : running_) {
    if (!proxy.reaped(pid)) continue;
    const wire::NodePlace& place = context_.spec.place();
    wire::StepEvent event;
    wire::ProxyEnd& end = *event.mutable_proxy_end();
    end.set_number(number);
    if (status != 0 && !proxy.text().empty())
      end.set_failure("mpirun's proxy failed on " + place.node() + ":" + proxy.first_lines());
    if (WIFSIGNALED(status))
      end.set_failure("mpirun's proxy on " + place.node() + " " + describe_status(status));
    if (limits_.contains(number) && limits_.at(number).was_exceeded())
      end.set_failure("the ranks on " + place.node() + " went over their --mem of together " +
                      format_size(place.memory_bytes()));
    limits_.erase(number);
    context_.uplink.report(std::move(event));
  }
}

}  // namespace beo::step

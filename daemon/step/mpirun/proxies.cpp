#include "daemon/step/mpirun/proxies.h"

#include <sys/wait.h>

#include <algorithm>

#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/text.h"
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
  if (const uint64_t bytes = spec.place().memory_bytes(); bytes != 0) {
    const MemoryLimit& limit = limits_.try_emplace(request.number(), bytes).first->second;
    child.cgroup = limit.cgroup();
    child.mark = limit.mark();
  }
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

RshListener::RshListener(Context& context)
    : context_(context),
      path_(context.folder + "/launchers"),
      listener_(listen_unix(path_, SOCK_SEQPACKET)) {}

void RshListener::arm(Poller& poller) {
  silent_.remove_if([](const Fd& connection) { return !connection; });
  for (Fd& connection : silent_)
    poller.on(connection.get(), POLLIN, [this, &connection] { take(std::move(connection)); });
  poller.on(listener_.get(), POLLIN, [this] {
    while (Fd connection = accept_owner(listener_.get())) silent_.push_back(std::move(connection));
  });
}

void RshListener::take(Fd connection) {
  std::string packed = receive_packet(connection.get()).data;
  if (packed.empty()) return;
  packed.pop_back();  // each word ends with a NUL
  const auto words = split(packed, '\0');
  const wire::Placement& placement = context_.spec.launches();
  const auto call =
      launcher::parse_launch(std::vector<std::string>(words.begin(), words.end()), placement);
  if (!call || std::ranges::count(placement.nodes(), call->node, &wire::NodePlace::node) == 0) {
    std::ignore = send_packet(connection.get(),
                              "the job holds no slot on " + (call ? call->node : "that host"), {});
    return;
  }
  wire::StepEvent event;
  wire::Proxy& proxy = *event.mutable_wants_proxy();
  proxy.set_number(callers_.size());
  proxy.set_node(call->node);
  proxy.mutable_argv()->Assign(call->argv.begin(), call->argv.end());
  context_.uplink.report(std::move(event));
  callers_.push_back(std::move(connection));
}

void RshListener::let_go(const wire::ProxyEnd& end) {
  if (end.number() >= callers_.size()) return;
  Fd& caller = callers_[end.number()];
  if (caller && !end.failure().empty()) std::ignore = send_packet(caller.get(), end.failure(), {});
  caller.reset();
}

}  // namespace beo::step

#include "daemon/step/launcher_door.h"

#include <algorithm>

#include "lib/base/unix_socket.h"
#include "lib/mpi/launcher.h"

namespace beo::step {

LauncherDoor::LauncherDoor(Context& context)
    : context_(context),
      door_(context.folder + "/launchers", [this](Stub stub) { take(std::move(stub)); }) {}

void LauncherDoor::take(Stub stub) {
  const wire::Placement& placement = context_.spec.launches();
  const auto call = launcher::parse_launch(stub.words, placement);
  if (!call || std::ranges::count(placement.nodes(), call->node, &wire::NodePlace::node) == 0) {
    std::ignore = send_packet(stub.connection.get(),
                              "the job holds no slot on " + (call ? call->node : "that host"), {});
    return;
  }
  wire::StepEvent event;
  wire::Proxy& proxy = *event.mutable_wants_proxy();
  proxy.set_number(launchers_.size());
  proxy.set_node(call->node);
  proxy.mutable_argv()->Assign(call->argv.begin(), call->argv.end());
  context_.uplink.report(std::move(event));
  launchers_.push_back(std::move(stub.connection));
}

void LauncherDoor::let_go(const wire::ProxyEnd& end) {
  if (end.number() >= launchers_.size()) return;
  Fd& launcher = launchers_[end.number()];
  if (launcher && !end.failure().empty())
    std::ignore = send_packet(launcher.get(), end.failure(), {});
  launcher.reset();
}

void LauncherDoor::let_all_go() {
  for (Fd& launcher : launchers_) launcher.reset();
}

}  // namespace beo::step

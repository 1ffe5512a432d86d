#include "daemon/step/mpirun/rsh_listener.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/mpi/launcher.h"

namespace beo::step {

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

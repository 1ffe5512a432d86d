#include "cli/command.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/client/head.h"
#include "lib/wire/metrics_text.h"

namespace beo::cli {
namespace {

int metrics(const Arguments& arguments) {
  // This is often run by a timer, which must not undo `beoctl down`.
  client::Head head = client::Head::for_reading();
  auto controller = head.connect_unless_stopped(client::Head::Settings::unless_it_hangs);
  if (!controller) throw Error("the cluster is stopped", "beoctl up");
  wire::Request request;
  request.set_metrics(true);
  const wire::Reply reply = controller->call(request);
  print(arguments.has("--json") ? to_json(reply.metrics()) : wire::metrics_text(reply.metrics()));
  return 0;
}

}  // namespace

Command metrics_command() {
  return {"metrics",
          "",
          "Print figures on nodes, GPUs, share and jobs, for Prometheus.\n"
          "With metrics.port in the configuration, the controller serves them too.",
          "beoctl metrics | grep beo_node_up",
          {json_flag()},
          metrics};
}

}  // namespace beo::cli

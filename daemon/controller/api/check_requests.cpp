#include "daemon/controller/api/requests.h"
#include "lib/diagnosis/findings/clocks.h"

namespace beo::controller {

void check_shares(Cluster& cluster, Client& client, const wire::Names& request) {
  std::vector<std::string> nodes;
  for (const std::string& name : request.names()) {
    const Node& node = cluster.roster.resolve(name);
    if (node.linked) nodes.push_back(node.name());
  }
  if (!cluster.roster.head().linked)
    throw Error("the head's agent is down, so nothing can be checked", "beoctl up");

  const auto report = cluster.shares.check(nodes, Clock::now());
  reply_when(
      cluster, client, [report] { return report->rounds_left == 0; }, Time::max(),
      [report] {
        judge_clocks(report->clocks_ahead, report->findings);
        wire::Reply reply;
        *reply.mutable_findings() = report->findings.folded();
        return reply;
      });
}

}  // namespace beo::controller

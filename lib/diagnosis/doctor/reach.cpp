#include "lib/diagnosis/doctor/reach.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "lib/hosts/hostlist.h"
#include "lib/mpi/ports.h"

namespace beo::doctor {
namespace {

constexpr size_t all_pairs_up_to = 64;

struct Tally {
  int tried = 0;
  int failed = 0;

  [[nodiscard]] bool always_fails() const { return failed == tried; }
};

// `trouble` has "{host}", and lacks only the reason.
Error explain(const std::string& trouble, const Attempt& attempt, const wire::PortRange& ports,
              bool is_inbound) {
  if (attempt.reach == wire::STALLED) {
    return Error(trouble + ": connections open, but large packets are lost",
                 "give every machine and the switch the same MTU");
  }
  if (attempt.reach == wire::STRANGER) {
    return Error(trouble + ": another machine answers at that address",
                 "give each machine an address of its own");
  }
  const char* const how = attempt.reach == wire::REFUSED ? "connections are refused"
                          : attempt.reach == wire::SILENT
                              ? "connections get no answer"
                              : "there is no route, or a firewall says so";
  const std::string which = ports.low() == 0
                                ? "the random ports that MPI uses"
                                : fmt::format("port {} of network.port_range", attempt.port);
  const std::string cause = fmt::format("{} on {}\n{}", trouble, which, how);
  if (!is_inbound) return Error(cause, "let its firewall pass outgoing TCP to the other machines");
  if (ports.low() == 0) {
    return Error(
        cause,
        "let the cluster's subnet through its firewall (sudo ufw allow from SUBNET), or open some "
        "ports and name them in network.port_range");
  }
  return Error(
      cause, fmt::format("there: sudo ufw allow {}:{}/tcp, or sudo firewall-cmd --add-port={}/tcp",
                         ports.low(), ports.high(), to_text(ports)));
}

}  // namespace

// Distances that double cross every switch of a tree, with few connections.
std::vector<size_t> peers_of(size_t machine, size_t count) {
  std::set<size_t> peers{0};
  for (size_t distance = 1; distance < count; distance += count <= all_pairs_up_to ? 1 : distance) {
    peers.insert((machine + distance) % count);
    peers.insert((machine + count - distance) % count);
  }
  peers.erase(machine);
  return {peers.begin(), peers.end()};
}

void judge_reach(const std::vector<Attempt>& attempts, const wire::PortRange& ports,
                 Findings& findings) {
  std::map<std::string, Tally> inbound;
  std::map<std::string, Tally> outbound;
  for (const Attempt& attempt : attempts) {
    for (Tally* tally : {&inbound[attempt.to], &outbound[attempt.from]}) {
      ++tally->tried;
      tally->failed += attempt.reach == wire::REACHED ? 0 : 1;
    }
  }
  std::map<std::pair<std::string, wire::Reach>, std::vector<const Attempt*>> others;
  for (const Attempt& attempt : attempts) {
    if (attempt.reach == wire::REACHED) continue;
    if (inbound[attempt.to].always_fails()) {
      findings.error("ports", {attempt.to},
                     explain("{host} cannot be reached", attempt, ports, true));
    } else if (outbound[attempt.from].always_fails()) {
      findings.error("ports", {attempt.from},
                     explain("{host} can reach no other machine", attempt, ports, false));
    } else {
      others[{attempt.to, attempt.reach}].push_back(&attempt);
    }
  }
  for (const auto& [target, failures] : others) {
    std::vector<std::string> sources;
    for (const Attempt* attempt : failures) sources.push_back(attempt->from);
    findings.error(
        "ports", {target.first},
        explain("{host} cannot be reached from " + fold_hosts(sources), *failures[0], ports, true));
  }
}

}  // namespace beo::doctor

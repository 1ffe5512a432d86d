// The interface that carries MPI, and others that could be taken for it.
#include <fmt/core.h>
#include <net/if_arp.h>

#include <algorithm>

#include "lib/base/ipv4.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"

namespace beo::doctor {
namespace {

constexpr int64_t gigabit = 1000;

void describe(const Site& site, const Interface& chosen, Facts& facts) {
  const std::string folder = "/sys/class/net/" + chosen.name;
  facts.set("interface", chosen.name);
  facts.set("address", chosen.address);
  for (const char* key : {"mtu", "speed", "duplex", "type"})
    facts.set(key, site.read(folder + "/" + key));
  if (facts.number("speed") <= 0) facts.values.erase("speed");
  if (file_exists(site.root + folder + "/wireless") ||
      file_exists(site.root + folder + "/phy80211"))
    facts.set("wireless", 1);
}

Facts gather(const Site& site) {
  Facts facts;
  if (!parse_subnet(site.mpi_subnet)) return facts;
  facts.set("subnet", site.mpi_subnet);
  const auto chosen = interface_in(site.mpi_subnet);
  if (!chosen) return facts;
  describe(site, *chosen, facts);
  const Subnet link{parse_subnet(chosen->address)->base, chosen->prefix};
  for (const Interface& other : local_interfaces()) {
    if (other.name == chosen->name || other.name == "lo") continue;
    facts.set("other " + other.address, other.name);
    if (link.contains(other.address)) facts.set("twin", other.name);
  }
  return facts;
}

void judge_link(const Survey& survey, const Machine& node, Findings& findings) {
  const Facts& facts = node.facts;
  const auto warn = [&](const char* check, const std::string& cause, const char* fix) {
    findings.warn(check, {node.name}, Error(cause, fix));
  };
  const int64_t usual_speed = parse_integer(survey.commonest("speed")).value_or(0);
  if (facts.has("wireless")) {
    warn("network.wireless", "MPI runs over Wi-Fi on {host}, and every rank waits for the slowest",
         "use a cable, and name its network in network.subnet");
  } else if (facts.number("type") == ARPHRD_NONE) {
    warn("network.tunnel", "MPI runs through the tunnel " + facts.text("interface") + " on {host}",
         "if there is a direct network, name it in network.subnet");
  } else if (facts.text("duplex") == "half" ||
             (facts.has("speed") && facts.number("speed") < std::max(gigabit, usual_speed))) {
    warn("network.slow",
         fmt::format("the link of {{host}} runs at only {} Mbit/s, {} duplex", facts.text("speed"),
                     facts.text("duplex")),
         "if the card can do more, try another cable and another port of the switch");
  }
  if (const std::string usual = survey.commonest("mtu"); facts.text("mtu") != usual) {
    warn("network.mtu",
         fmt::format("the MTU is {} on {{host}}, and {} on the others", facts.text("mtu"), usual),
         "give every machine and the switch the same");
  }
  if (facts.has("twin")) {
    warn("network.twin",
         fmt::format("both {} and {} are on the cluster's network on {{host}}, so packets may "
                     "leave by either",
                     facts.text("interface"), facts.text("twin")),
         "switch one off, or give it a network of its own");
  }
}

void judge_duplicates(const Survey& survey, Findings& findings) {
  std::map<std::string, Findings::Nodes> carriers;
  std::map<std::pair<std::string, std::string>, Findings::Nodes> others;
  for (const Machine& node : survey.machines) {
    if (node.facts.has("address")) carriers[node.facts.text("address")].push_back(node.name);
    for (const auto& [key, interface] : node.facts.values) {
      if (key.starts_with("other "))
        others[{key.substr(key.find(' ') + 1), interface}].push_back(node.name);
    }
  }
  for (const auto& [address, nodes] : carriers) {
    if (nodes.size() < 2) continue;
    findings.error("network.duplicate", nodes,
                   Error("{host} have the same address for MPI, " + address, "give each its own"));
  }
  for (const auto& [where, nodes] : others) {
    const auto& [address, interface] = where;
    const bool carries_mpi = carriers.contains(address) && carriers[address] != nodes;
    if (carries_mpi) {
      findings.error("network.duplicate", nodes,
                     Error(fmt::format("{} on {{host}} has {}, the address of {}", interface,
                                       address, carriers[address][0]),
                           "give it another, or remove it"));
    } else if (nodes.size() > 1) {
      findings.warn("network.duplicate", nodes,
                    Error(fmt::format("{} has the same address on {{host}}, {}\nbeoctl keeps MPI "
                                      "off it, but plain mpirun may hang",
                                      interface, address),
                          "for plain mpirun, set UCX_NET_DEVICES to the cluster's interface"));
    }
  }
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    if (node.facts.has("interface")) {
      judge_link(survey, node, findings);
    } else if (node.facts.has("subnet")) {
      findings.error("network.subnet", {node.name},
                     Error("there is no address in " + node.facts.text("subnet") + " on {host}",
                           "correct network.subnet in the configuration"));
    }
  }
  judge_duplicates(survey, findings);
}

}  // namespace

Check network_check() { return {"network", gather, judge}; }

}  // namespace beo::doctor

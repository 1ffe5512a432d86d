// Host names. beoctl gives MPI addresses, so these only warn: they break plain mpirun, and programs
// that look their peers up.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>

#include "lib/base/clock.h"
#include "lib/base/ipv4.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"

namespace beo::doctor {
namespace {

// A name server that is away costs a second for each name.
constexpr Millis time_to_look_up{1500};
constexpr const char* harmless = "\nbeoctl's jobs do without names, but plain mpirun does not";

std::string look_up(const std::string& name) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return "";
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr, text.data(),
            text.size());
  freeaddrinfo(found);
  return text.data();
}

Facts gather(const Site& site) {
  Facts facts;
  if (site.mpi_subnet.empty()) return facts;
  facts.set("own", host_name());
  std::vector<std::string> addresses;
  for (const Interface& interface : local_interfaces()) addresses.push_back(interface.address);
  facts.set("addresses", join(addresses, " "));
  const Time deadline = Clock::now() + time_to_look_up;
  for (const std::string& name : site.names) {
    if (Clock::now() < deadline) facts.set("name " + name, look_up(name));
  }
  return facts;
}

void judge_answer(const Machine& asker, const Machine& named, Findings& findings) {
  if (!asker.facts.has("name " + named.name)) return;
  const std::string address = asker.facts.text("name " + named.name);
  if (address.empty()) {
    // A node's name may be an alias that only the head's ssh knows.
    if (!named.is_head) return;
    findings.warn(
        "names.unknown", {asker.name},
        Error(fmt::format("the head's name, {}, is unknown on {{host}}{}", named.name, harmless),
              "add it to /etc/hosts there"));
  } else if (is_loopback(address)) {
    findings.warn(
        "names.loopback", {asker.name},
        Error(fmt::format("{} leads to {} on {{host}}{}",
                          &asker == &named ? "the machine's own name" : named.name, address,
                          harmless),
              "in /etc/hosts there, replace that address with the one on the cluster's network"));
  } else if (std::ranges::count(named.facts.words("addresses"), address) == 0) {
    findings.warn(
        "names.wrong", {asker.name},
        Error(fmt::format("{0} leads to {1} on {{host}}, which is not an address of {0}{2}",
                          named.name, address, harmless),
              "correct /etc/hosts there, or the name server"));
  }
}

void judge(const Survey& survey, Findings& findings) {
  std::map<std::string, Findings::Nodes> by_own_name;
  for (const Machine& asker : survey.machines) {
    if (asker.facts.has("own")) by_own_name[asker.facts.text("own")].push_back(asker.name);
    for (const Machine& named : survey.machines) judge_answer(asker, named, findings);
  }
  for (const auto& [name, nodes] : by_own_name) {
    if (nodes.size() < 2) continue;
    findings.warn(
        "names.same", nodes,
        Error("{host} all call themselves " + name + ", so programs may take them for one machine",
              "on each: sudo hostnamectl set-hostname NAME"));
  }
}

}  // namespace

Check names_check() { return {"names", gather, judge}; }

}  // namespace beo::doctor

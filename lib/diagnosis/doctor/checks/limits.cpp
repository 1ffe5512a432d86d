// Ranks get the caller's limits, but no more than the hard limits of the node's agent.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "lib/base/units.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/mpi/rank_environment.h"

namespace beo::doctor {
namespace {

struct Limit {
  int resource;
  const char* name;  // in limits.conf
  const char* words;
  bool is_in_bytes;
  uint64_t plenty;
};

constexpr uint64_t gigabyte = uint64_t{1} << 30;
constexpr auto limits = std::to_array<Limit>({
    {RLIMIT_STACK, "stack", "the stack", true, RLIM_INFINITY},
    {RLIMIT_AS, "as", "a process's memory", true, RLIM_INFINITY},
    {RLIMIT_DATA, "data", "a process's data", true, RLIM_INFINITY},
    {RLIMIT_FSIZE, "fsize", "a file's size", true, RLIM_INFINITY},
    {RLIMIT_CPU, "cpu", "a process's seconds of CPU", false, RLIM_INFINITY},
    {RLIMIT_NOFILE, "nofile", "the number of open files", false, 4096},
    {RLIMIT_NPROC, "nproc", "the number of processes and threads", false, 1024},
});

void note(Facts& facts, const char* name, int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) == 0 && limit.rlim_max <= INT64_MAX)
    facts.set(name, static_cast<int64_t>(limit.rlim_max));
}

Facts gather(const Site& site) {
  Facts facts;
  for (const Limit& limit : limits) note(facts, limit.name, limit.resource);
  if (!active_rdma_ports(site.root + "/sys").empty()) note(facts, "memlock", RLIMIT_MEMLOCK);
  return facts;
}

std::string how_to_raise(const char* name) {
  return fmt::format(
      "raise the hard limit `{}` in /etc/security/limits.conf there, then: beoctl down; beoctl up",
      name);
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    for (const Limit& limit : limits) {
      if (!node.facts.has(limit.name) || !survey.soft_limits.contains(limit.resource)) continue;
      const auto hard = static_cast<uint64_t>(node.facts.number(limit.name));
      if (hard >= std::min(limit.plenty, survey.soft_limits.at(limit.resource))) continue;
      findings.warn(
          "limits", {node.name},
          Error(fmt::format("{} is limited to {} on {{host}}, which is less than in your shell",
                            limit.words,
                            limit.is_in_bytes ? format_size(hard) : std::to_string(hard)),
                how_to_raise(limit.name)));
    }
    const auto locked = static_cast<uint64_t>(node.facts.number("memlock"));
    if (!node.facts.has("memlock") || locked >= gigabyte) continue;
    findings.warn("limits", {node.name},
                  Error("locked memory is limited to " + format_size(locked) +
                            " on {host}, too little for its RDMA device",
                        how_to_raise("memlock")));
  }
}

}  // namespace

Check limits_check() { return {"limits", gather, judge}; }

}  // namespace beo::doctor

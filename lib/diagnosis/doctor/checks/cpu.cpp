// Instructions that only some of the machines have. A program rarely says which it needs.
#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/telemetry/procfs.h"

namespace beo::doctor {
namespace {

Facts gather(const Site& site) {
  Facts facts;
  facts.set("features", join(cpu_features(site.root + "/proc"), " "));
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  std::set<std::string> all;
  for (const Machine& node : survey.machines)
    std::ranges::copy(node.facts.words("features"), std::inserter(all, all.end()));
  for (const Machine& node : survey.machines) {
    const std::vector<std::string> own = node.facts.words("features");
    std::vector<std::string> lacking;
    std::ranges::set_difference(all, own, std::back_inserter(lacking));
    if (own.empty() || lacking.empty()) continue;
    findings.warn("cpu", {node.name},
                  Error("the CPU of {host} lacks what others have: " + join(lacking, " ") +
                            "\na program that uses those dies there of an illegal instruction",
                        "build without -march=native, or on the oldest node"));
  }
}

}  // namespace

Check cpu_check() { return {"cpu", gather, judge}; }

}  // namespace beo::doctor

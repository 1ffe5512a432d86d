// A CPU that slows itself down, for heat or for want of power.
#include "lib/diagnosis/doctor/check.h"
#include "lib/telemetry/sysfs.h"

namespace beo::doctor {
namespace {

constexpr float hot_celsius = 95;

Facts gather(const Site& site) {
  Facts facts;
  const Throttling throttling = read_throttling(site.root + "/sys");
  if (throttling.lacked_power) facts.set("under-voltage", 1);
  if (throttling.was_too_hot || hottest(cpu_sensors(site.root + "/sys")).value_or(0) >= hot_celsius)
    facts.set("hot", 1);
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    if (node.facts.has("under-voltage")) {
      findings.warn("thermal.voltage", {node.name},
                    Error("under-voltage on {host}, which slows the CPU and can corrupt an SD card",
                          "use a stronger power supply, and a short, thick cable"));
    }
    if (node.facts.has("hot")) {
      findings.warn("thermal.throttled", {node.name},
                    Error("the CPU of {host} is throttled by heat, or has been since it started",
                          "check its fan, and clear its vents of dust"));
    }
  }
}

}  // namespace

Check thermal_check() { return {"thermal", gather, judge}; }

}  // namespace beo::doctor

// A CPU that slows itself down, for heat or for want of power.
#include <cstdlib>

#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/doctor/check.h"
#include "lib/telemetry/sysfs.h"

namespace beo::doctor {
namespace {

// Of a Raspberry Pi's firmware: now, and since it started.
constexpr int64_t under_voltage_bits = 0x10001;
constexpr int64_t too_hot_bits = 0x80008;
constexpr int64_t throttled_bits = 0x40004;

constexpr float hot_celsius = 95;
// Intel's CPUs touch their limit for moments by design.
constexpr int64_t noticeable_ms = 10'000;

int64_t longest_throttled_ms(const Site& site) {
  const std::string cpus = "/sys/devices/system/cpu/";
  int64_t longest = 0;
  for (const std::string& cpu : list_folder(site.root + cpus)) {
    for (const char* unit : {"core", "package"}) {
      const std::string text =
          site.read(cpus + cpu + "/thermal_throttle/" + unit + "_throttle_total_time_ms");
      longest = std::max(longest, parse_integer(text).value_or(0));
    }
  }
  return longest;
}

Facts gather(const Site& site) {
  Facts facts;
  const int64_t pi = std::strtoll(
      site.read("/sys/devices/platform/soc/soc:firmware/get_throttled").c_str(), nullptr, 16);
  if ((pi & under_voltage_bits) != 0) facts.set("under-voltage", 1);
  for (const std::string& sensor : list_folder(site.root + "/sys/class/hwmon")) {
    const std::string folder = "/sys/class/hwmon/" + sensor;
    if (site.read(folder + "/name") == "rpi_volt" && site.read(folder + "/in0_lcrit_alarm") == "1")
      facts.set("under-voltage", 1);
  }
  // A Pi that lacks power is throttled too, without being hot.
  const int64_t heat_bits = too_hot_bits | (facts.has("under-voltage") ? 0 : throttled_bits);
  if ((pi & heat_bits) != 0 || longest_throttled_ms(site) >= noticeable_ms ||
      hottest(cpu_sensors(site.root + "/sys")).value_or(0) >= hot_celsius) {
    facts.set("hot", 1);
  }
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

#include "lib/telemetry/throttling.h"

#include <cstdlib>

#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

// A Pi's firmware has each state now, and 16 bits higher since it started.
constexpr int64_t under_voltage_bits = 0x10001;
constexpr int64_t throttled_bits = 0x40004;
constexpr int64_t too_hot_bits = 0x80008;
constexpr int64_t slowed_now_bits = 0xe;

// Intel's CPUs touch their limit for moments by design.
constexpr int64_t noticeable_ms = 10'000;

}  // namespace

Throttling read_throttling(const std::string& sys_root) {
  const int64_t pi = std::strtoll(
      read_value(sys_root + "/devices/platform/soc/soc:firmware/get_throttled").c_str(), nullptr,
      16);
  Throttling found{.is_slowed = (pi & slowed_now_bits) != 0,
                   .lacked_power = (pi & under_voltage_bits) != 0};
  for (const std::string& sensor : list_folder(sys_root + "/class/hwmon")) {
    const std::string folder = sys_root + "/class/hwmon/" + sensor;
    if (read_value(folder + "/name") == "rpi_volt" &&
        read_value(folder + "/in0_lcrit_alarm") == "1")
      found.lacked_power = true;
  }
  // A Pi that lacks power is throttled too, without being hot.
  found.was_too_hot = (pi & (too_hot_bits | (found.lacked_power ? 0 : throttled_bits))) != 0;

  const std::string cpus = sys_root + "/devices/system/cpu/";
  for (const std::string& cpu : list_folder(cpus)) {
    const std::string folder = cpus + cpu + "/thermal_throttle/";
    if (!file_exists(folder)) continue;
    for (const std::string unit : {"core", "package"}) {
      found.events += parse_integer(read_value(folder + unit + "_throttle_count")).value_or(0);
      if (parse_integer(read_value(folder + unit + "_throttle_total_time_ms")).value_or(0) >=
          noticeable_ms)
        found.was_too_hot = true;
    }
  }
  return found;
}

}  // namespace beo

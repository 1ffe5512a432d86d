#include "lib/telemetry/sysfs.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

using Names = std::vector<std::string>;

bool is_stacked(const std::string& interface_folder) {
  return std::ranges::any_of(list_folder(interface_folder), [](const std::string& entry) {
    return entry.starts_with("lower_") || entry == "bridge" || entry == "bonding";
  });
}

// A tunnel, which has no Ethernet header, and an ifb both repeat another link's traffic.
bool is_virtual_link(const std::string& name, const std::string& folder) {
  const std::string type = read_value(folder + "/type");
  return name != "lo" && !name.starts_with("ifb") && (type == "1" || type.empty());
}

// With NVMe multipath, nvme0n1 only stands for its paths, such as nvme0c0n1.
bool has_nvme_paths(const std::string& disk, const Names& names) {
  if (!disk.starts_with("nvme")) return false;
  const size_t space = disk.rfind('n');
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name.starts_with(disk.substr(0, space) + "c") && name.ends_with(disk.substr(space));
  });
}

// The name of a hwmon driver or the type of a thermal zone.
bool measures_cpu(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name == "coretemp" || name == "k10temp" || name == "k8temp" || name == "zenpower" ||
         name == "x86_pkg_temp" || name.starts_with("soc") || name.find("cpu") != std::string::npos;
}

// Prefers the sensors of a whole package: reading a core's own interrupts that core, and AMD's
// Tctl runs above Tdie by an offset.
Names hwmon_inputs(const std::string& folder) {
  constexpr std::string_view suffix = "_input";
  Names all;
  Names preferred;
  for (const auto& entry : list_folder(folder)) {
    if (!entry.starts_with("temp") || !entry.ends_with(suffix)) continue;
    all.push_back(folder + "/" + entry);
    const std::string label =
        read_value(folder + "/" + entry.substr(0, entry.size() - suffix.size()) + "_label");
    if (label.starts_with("Package") || label == "Tdie") preferred.push_back(all.back());
  }
  return preferred.empty() ? all : preferred;
}

// A Pi's firmware has each state now, and 16 bits higher since it started.
constexpr int64_t under_voltage_bits = 0x10001;
constexpr int64_t throttled_bits = 0x40004;
constexpr int64_t too_hot_bits = 0x80008;
constexpr int64_t slowed_now_bits = 0xe;

// Intel's CPUs touch their limit for moments by design.
constexpr int64_t noticeable_ms = 10'000;

}  // namespace

Names counted_interfaces(const std::string& sys_root, const Names& names) {
  const auto folder = [&](const std::string& name) { return sys_root + "/class/net/" + name; };
  Names counted;
  for (const auto& name : names) {
    if (file_exists(folder(name) + "/device") && !is_stacked(folder(name))) counted.push_back(name);
  }
  if (!counted.empty()) return counted;
  for (const auto& name : names) {
    if (is_virtual_link(name, folder(name)) && !is_stacked(folder(name))) counted.push_back(name);
  }
  return counted;
}

Names counted_disks(const std::string& sys_root, const Names& names) {
  Names counted;
  for (const auto& name : names) {
    std::string entry = name;
    std::ranges::replace(entry, '/', '!');  // as in cciss/c0d0
    if (file_exists(sys_root + "/block/" + entry + "/device") && !has_nvme_paths(name, names)) {
      counted.push_back(name);
    }
  }
  return counted;
}

Names cpu_sensors(const std::string& sys_root) {
  Names sensors;
  const std::string monitors = sys_root + "/class/hwmon/";
  for (const auto& monitor : list_folder(monitors)) {
    if (!measures_cpu(read_value(monitors + monitor + "/name"))) continue;
    for (auto& input : hwmon_inputs(monitors + monitor)) sensors.push_back(std::move(input));
  }
  if (!sensors.empty()) return sensors;
  const std::string zones = sys_root + "/class/thermal/";
  for (const auto& zone : list_folder(zones)) {
    if (zone.starts_with("thermal_zone") && measures_cpu(read_value(zones + zone + "/type"))) {
      sensors.push_back(zones + zone + "/temp");
    }
  }
  return sensors;
}

std::optional<float> hottest(const Names& sensors) {
  std::optional<float> highest;
  for (const auto& sensor : sensors) {
    // A sensor that is absent or asleep gives 0 or an extreme.
    const int64_t millidegrees = parse_integer(read_value(sensor)).value_or(0);
    if (millidegrees == 0 || millidegrees <= -40'000 || millidegrees >= 150'000) continue;
    const float degrees = static_cast<float>(millidegrees) / 1000;
    highest = std::max(degrees, highest.value_or(degrees));
  }
  return highest;
}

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

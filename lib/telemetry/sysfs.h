// Finds in /sys what is worth measuring. Traffic is counted at the lowest layer only: bridges,
// bonds, VLANs, partitions, RAID and LVM all show the bytes of the devices under them again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace beo {

// The network cards among `names`. A container has none, and there its virtual links count.
[[nodiscard]] std::vector<std::string> counted_interfaces(const std::string& sys_root,
                                                          const std::vector<std::string>& names);

// The whole physical disks among `names`.
[[nodiscard]] std::vector<std::string> counted_disks(const std::string& sys_root,
                                                     const std::vector<std::string>& names);

// The files that hold a CPU's temperature. No other sensor is read: that can wake a sleeping disk.
[[nodiscard]] std::vector<std::string> cpu_sensors(const std::string& sys_root);

// The highest plausible reading, in degrees Celsius.
[[nodiscard]] std::optional<float> hottest(const std::vector<std::string>& sensors);

// Whether the CPU slows itself down, by Intel's counters or a Raspberry Pi's firmware.
struct Throttling {
  uint64_t events = 0;  // grows while it is throttled
  bool is_slowed = false;
  bool was_too_hot = false;  // these two: at any time since it started
  bool lacked_power = false;
};

[[nodiscard]] Throttling read_throttling(const std::string& sys_root);

}  // namespace beo

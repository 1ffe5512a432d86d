// Whether the CPU slows itself down, by Intel's counters or a Raspberry Pi's firmware.
#pragma once

#include <cstdint>
#include <string>

namespace beo {

struct Throttling {
  uint64_t events = 0;  // grows while it is throttled
  bool is_slowed = false;
  bool was_too_hot = false;  // these two: at any time since it started
  bool lacked_power = false;
};

[[nodiscard]] Throttling read_throttling(const std::string& sys_root);

}  // namespace beo

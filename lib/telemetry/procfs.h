// Parsers for the files of /proc. They skip what they cannot understand.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

// Clock ticks since boot.
struct CpuTicks {
  uint64_t user = 0;    // with nice and guest time
  uint64_t system = 0;  // with interrupts
  uint64_t iowait = 0;
  uint64_t idle = 0;  // with the time that a hypervisor stole
};

// In bytes.
struct MemoryUse {
  uint64_t total = 0;
  uint64_t used = 0;
  uint64_t swap_total = 0;
  uint64_t swap_used = 0;
};

// The bytes that a device has received and sent, or read and written.
struct Traffic {
  uint64_t in = 0;
  uint64_t out = 0;
};

using TicksByCpu = std::map<uint32_t, CpuTicks>;
using TrafficByDevice = std::map<std::string, Traffic>;

[[nodiscard]] TicksByCpu parse_proc_stat(std::string_view text);
[[nodiscard]] std::array<float, 3> parse_loadavg(std::string_view text);
[[nodiscard]] MemoryUse parse_meminfo(std::string_view text);
[[nodiscard]] TrafficByDevice parse_net_dev(std::string_view text);
[[nodiscard]] TrafficByDevice parse_diskstats(std::string_view text);

// The instruction set extensions that a compiler may use unasked under -march=native, sorted.
[[nodiscard]] std::vector<std::string> cpu_features(const std::string& proc_root = "/proc");

}  // namespace beo

#include "lib/telemetry/procfs.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

// Removes the first word from `text`. Unlike split_words, this allocates nothing.
std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  const auto* const start = std::find_if_not(text.begin(), text.end(), is_blank);
  const auto* const end = std::find_if(start, text.end(), is_blank);
  text = {end, text.end()};
  return {start, end};
}

template <typename Number>
Number number_in(std::string_view word) {
  Number value = 0;
  std::from_chars(word.begin(), word.end(), value);
  return value;
}

// Those that are missing are 0.
template <size_t count>
std::array<uint64_t, count> numbers_in(std::string_view text) {
  std::array<uint64_t, count> numbers{};
  for (auto& number : numbers) number = number_in<uint64_t>(take_word(text));
  return numbers;
}

// Most flags only concern the kernel, and differ between any two machines.
bool is_for_compilers(std::string_view flag) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"abm",  "adx",  "atomics", "bf16",  "bmi1",  "bmi2", "crc32",  "f16c",  "fma",   "fma4",
       "fphp", "gfni", "i8mm",    "lrcpc", "movbe", "neon", "popcnt", "ssse3", "vfpv4", "xop"});
  static constexpr auto families = std::to_array<std::string_view>({"asimd", "avx", "sse4", "sve"});
  return std::ranges::count(names, flag) > 0 ||
         std::ranges::any_of(families, [&](std::string_view it) { return flag.starts_with(it); });
}

}  // namespace

TicksByCpu parse_proc_stat(std::string_view text) {
  TicksByCpu cpus;
  for (auto line : split(text, '\n')) {
    if (!line.starts_with("cpu")) continue;
    const auto cpu = parse_integer(take_word(line).substr(3));
    if (!cpu) continue;  // the line of totals
    // The kernel has already added guest time to user and nice.
    const auto [user, nice, system, idle, iowait, irq, softirq, steal] = numbers_in<8>(line);
    cpus[*cpu] = {user + nice, system + irq + softirq, iowait, idle + steal};
  }
  return cpus;
}

std::array<float, 3> parse_loadavg(std::string_view text) {
  std::array<float, 3> loads{};
  for (float& load : loads) {
    load = number_in<float>(take_word(text));
    if (!std::isfinite(load) || load < 0) load = 0;
  }
  return loads;
}

MemoryUse parse_meminfo(std::string_view text) {
  std::map<std::string_view, uint64_t> bytes;
  for (auto line : split(text, '\n')) {
    const std::string_view name = take_word(line);
    bytes[name] = numbers_in<1>(line)[0] * 1024;
  }
  // Some container runtimes imitate /proc without MemAvailable.
  const uint64_t available = bytes.contains("MemAvailable:")
                                 ? bytes["MemAvailable:"]
                                 : bytes["MemFree:"] + bytes["Buffers:"] + bytes["Cached:"];
  const uint64_t total = bytes["MemTotal:"];
  const uint64_t swap = bytes["SwapTotal:"];
  return {total, total - std::min(total, available), swap,
          swap - std::min(swap, bytes["SwapFree:"])};
}

TrafficByDevice parse_net_dev(std::string_view text) {
  TrafficByDevice interfaces;
  for (const auto line : split(text, '\n')) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const auto numbers = numbers_in<9>(line.substr(colon + 1));
    interfaces[std::string(trim(line.substr(0, colon)))] = {numbers[0], numbers[8]};
  }
  return interfaces;
}

TrafficByDevice parse_diskstats(std::string_view text) {
  constexpr uint64_t sector_bytes = 512;  // whatever the disk's own sectors are
  TrafficByDevice disks;
  for (auto line : split(text, '\n')) {
    take_word(line);  // the major and minor number
    take_word(line);
    const std::string_view name = take_word(line);
    if (name.empty()) continue;
    const auto numbers = numbers_in<7>(line);
    disks[std::string(name)] = {numbers[2] * sector_bytes, numbers[6] * sector_bytes};
  }
  return disks;
}

std::vector<std::string> cpu_features(const std::string& proc_root) {
  const std::string text = try_read_file(proc_root + "/cpuinfo").value_or("");
  std::vector<std::string> features;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with("flags") && !line.starts_with("Features")) continue;
    for (const auto flag : split_words(line.substr(line.find(':') + 1))) {
      if (is_for_compilers(flag)) features.emplace_back(flag);
    }
    break;
  }
  std::ranges::sort(features);
  return features;
}

}  // namespace beo

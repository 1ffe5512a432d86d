#include "lib/telemetry/cpu_features.h"

#include <algorithm>
#include <array>

#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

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

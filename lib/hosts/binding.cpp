// Hydra's explicit bindings. Hydra itself reads any text as some binding, so slips are caught here.
#include <fmt/core.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/hosts/machinefile.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

constexpr int64_t most_cpus = 8192;  // the most that Linux can be built for
constexpr size_t most_numbers = 1 << 20;

[[noreturn]] void reject(std::string_view part, std::string_view what) {
  throw usage_error(fmt::format("'{}' in the binding is not {}", excerpt(part), what),
                    "write it like binding=user:0,1+2,4-5");
}

// "3", "0+2" or "4-7+12".
std::vector<int> cpus_of_rank(std::string_view text) {
  if (text.empty()) reject(text, "a CPU or a range of CPUs");
  std::vector<int> cpus;
  for (const auto range : split(text, '+')) {
    const size_t dash = range.find('-');
    const auto first = parse_integer(range.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= most_cpus || cpus.size() > most_numbers) {
      reject(range, "a CPU or a range of CPUs");
    }
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

}  // namespace

std::vector<std::vector<int>> parse_user_binding(std::string_view binding) {
  constexpr std::string_view prefix = "user:";
  if (!binding.starts_with(prefix)) return {};
  if (binding == prefix) reject(binding, "followed by CPUs");
  std::vector<std::vector<int>> ranks;
  size_t numbers = 0;
  for (const auto item : split(binding.substr(prefix.size()), ',')) {
    const size_t times = item.find('x');
    const auto repeats =
        times == std::string_view::npos ? 1 : parse_integer(item.substr(times + 1));
    if (!repeats || *repeats < 1 || *repeats > most_cpus) reject(item, "a repeat such as 0-3x2");
    const auto cpus = cpus_of_rank(item.substr(0, times));
    numbers += cpus.size() * *repeats;
    if (numbers > most_numbers) reject(item, "within the size of any machine");
    ranks.insert(ranks.end(), *repeats, cpus);
  }
  return ranks;
}

}  // namespace beo

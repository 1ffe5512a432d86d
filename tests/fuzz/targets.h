// The parsers that beoctl has of its own, each with what must hold for any input. libFuzzer drives
// them in `./dev fuzz`, and seeded mutations in every test run.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace beo::fuzz {

struct Target {
  std::string name;
  void (*check)(std::string_view input);  // throws if a property does not hold
  std::vector<std::string> seeds;
};

[[nodiscard]] std::vector<Target> text_targets();
[[nodiscard]] std::vector<Target> binary_targets();
[[nodiscard]] Target pmi_target();

[[nodiscard]] inline std::vector<Target> all_targets() {
  std::vector<Target> targets = text_targets();
  for (Target& target : binary_targets()) targets.push_back(std::move(target));
  targets.push_back(pmi_target());
  return targets;
}

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

}  // namespace beo::fuzz

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "tests/fuzz/targets.h"

namespace beo::fuzz {

void PrintTo(const Target& target, std::ostream* stream) { *stream << target.name; }

namespace {

void mutate(std::string& input, const Target& target, std::mt19937& random) {
  static const std::array<std::string, 9> edges = {"0",
                                                   "-1",
                                                   "4294967296",
                                                   "18446744073709551615",
                                                   "99999999999999999999",
                                                   "1e99",
                                                   "nan",
                                                   "\xff\xff\xff\xff\x0f",
                                                   "\n"};
  const size_t at = random() % (input.size() + 1);
  const size_t length = 1 + random() % 6;
  const std::string& other = target.seeds[random() % target.seeds.size()];
  switch (random() % 6) {
    case 0:
      input.erase(at, length);
      break;
    case 1:
      input.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 2:
      input.replace(at, random() % 2, edges[random() % edges.size()]);
      break;
    case 3:
      input.resize(at);
      break;
    default:
      input.insert(at, other.substr(random() % (other.size() + 1), length));
  }
}

class Properties : public ::testing::TestWithParam<Target> {};

TEST_P(Properties, HoldForMutatedInput) {
  const Target& target = GetParam();
  std::mt19937 random(1);
  const size_t rounds = target.name == "spool" ? 100 : 3000;  // it moves megabytes each time
  for (size_t round = 0; round < rounds; ++round) {
    std::string input = target.seeds[round % target.seeds.size()];
    for (size_t changes = round < target.seeds.size() ? 0 : 1 + random() % 3; changes > 0;
         --changes)
      mutate(input, target, random);
    ASSERT_NO_THROW(target.check(input)) << ::testing::PrintToString(input);
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Properties, ::testing::ValuesIn(all_targets()));

}  // namespace
}  // namespace beo::fuzz

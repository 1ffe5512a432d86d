#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"

namespace beo::testing {

using namespace std::chrono_literals;

// How a command ended.
struct Result {
  int code = 0;  // as a shell gives it: 128 plus the number for a signal; -1 past its deadline
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

// Matchers, which on a mismatch show the code, out and err:
//   ASSERT_THAT(sh("beoctl up"), Succeeds());
//   EXPECT_THAT(sh("beoctl run -np 1 echo hi"), Prints("hi\n"));
//   EXPECT_THAT(sh("beoctl run nothing"), Fails(127, HasSubstr("not found")));
using ResultMatcher = ::testing::Matcher<const Result&>;
using TextMatcher = ::testing::Matcher<const std::string&>;
ResultMatcher Exits(int code);
ResultMatcher Succeeds();
ResultMatcher Prints(const TextMatcher& out);  // and succeeds
ResultMatcher Fails(int code, const TextMatcher& err);

// Without their "\n", or a terminal's "\r\n".
std::vector<std::string> lines(std::string_view text);

// Asks until the answer is yes or the deadline has passed.
[[nodiscard]] bool eventually(const std::function<bool()>& predicate, Millis deadline = 30s);

}  // namespace beo::testing

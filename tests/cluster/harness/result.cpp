#include "tests/cluster/harness/result.h"

#include <optional>
#include <ostream>
#include <thread>
#include <utility>

#include "lib/base/text.h"

namespace beo::testing {
namespace {

void print_stream(std::ostream& stream, std::string_view name, std::string_view text) {
  constexpr size_t kept = 4000;
  if (text.empty()) return;
  stream << "\n--- " << name << " ---\n";
  if (text.size() > 2 * kept) {
    stream << text.substr(0, kept) << "\n[" << text.size() - 2 * kept << " bytes left out]\n";
    text.remove_prefix(text.size() - kept);
  }
  stream << text;
}

struct Outcome {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const Result& result, std::ostream* /*explanation*/) const {
    return result.code == code && (!out || out->Matches(result.out)) &&
           (!err || err->Matches(result.err));
  }

  void DescribeTo(std::ostream* stream) const {
    *stream << "exit code " << code;
    if (out) out->DescribeTo(&(*stream << ", and out "));
    if (err) err->DescribeTo(&(*stream << ", and err "));
  }

  void DescribeNegationTo(std::ostream* stream) const { DescribeTo(&(*stream << "anything but ")); }

  int code = 0;
  std::optional<TextMatcher> out;
  std::optional<TextMatcher> err;
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  stream << "exit code " << result.code;
  print_stream(stream, "out", result.out);
  print_stream(stream, "err", result.err);
  return stream;
}

ResultMatcher Exits(int code) { return Outcome{.code = code}; }
ResultMatcher Succeeds() { return Exits(0); }
ResultMatcher Prints(const TextMatcher& out) { return Outcome{.out = out}; }
ResultMatcher Fails(int code, const TextMatcher& err) { return Outcome{.code = code, .err = err}; }

std::vector<std::string> lines(std::string_view text) {
  auto pieces = split(text, '\n');
  if (text.ends_with('\n')) pieces.pop_back();
  for (auto& piece : pieces) {
    if (piece.ends_with('\r')) piece.remove_suffix(1);
  }
  return {pieces.begin(), pieces.end()};
}

bool eventually(const std::function<bool()>& predicate, Millis deadline) {
  const Time end = Clock::now() + deadline;
  while (!predicate()) {
    if (Clock::now() >= end) return false;
    std::this_thread::sleep_for(20ms);
  }
  return true;
}

}  // namespace beo::testing

// The way back from names to a host list.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {
namespace {

constexpr std::string_view digits = "0123456789";

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of(digits));
}

std::string_view without_zeros(std::string_view number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

bool shorter_or_less(std::string_view a, std::string_view b) {
  return std::pair(a.size(), a) < std::pair(b.size(), b);
}

// What stands before and after a number in a name.
using Frame = std::pair<std::string_view, std::string_view>;

struct Cut {
  Frame frame;
  std::string_view number;  // empty if the name has none to fold by
};

// Each way to see the name as a frame around a number.
std::vector<Cut> cuts_of(std::string_view name) {
  std::vector<Cut> cuts;
  for (size_t at = name.find_first_of(digits); at != std::string_view::npos;) {
    const std::string_view number = leading_digits(name.substr(at));
    const size_t end = at + number.size();
    if (parse_integer(number)) cuts.push_back({{name.substr(0, at), name.substr(end)}, number});
    at = name.find_first_of(digits, end);
  }
  return cuts;
}

// The number that counts is not always the last: think of node1-ib0, node2-ib0.
Cut best_cut(std::string_view name, const std::map<Frame, int>& sharers) {
  Cut best{{name, {}}, {}};
  int most = 2;
  for (const auto& cut : cuts_of(name)) {
    if (const int count = sharers.at(cut.frame); count >= most) {
      most = count;
      best = cut;
    }
  }
  return best;
}

std::string fold_numbers(std::vector<std::string_view> numbers) {
  std::ranges::sort(numbers, shorter_or_less);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    const auto after = [&](std::string_view number) {
      const auto value = static_cast<uint64_t>(*parse_integer(number));
      return fmt::format("{:0{}}", value + 1, numbers[first].size());
    };
    while (last + 1 < numbers.size() && numbers[last + 1] == after(numbers[last])) ++last;
    ranges.emplace_back(numbers[first]);
    if (last > first) ranges.back() += fmt::format("-{}", numbers[last]);
  }
  return numbers.size() == 1 ? ranges[0] : "[" + join(ranges, ",") + "]";
}

}  // namespace

std::string fold_hosts(std::vector<std::string> names) {
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::map<Frame, int> sharers;
  for (const auto& name : names) {
    for (const auto& cut : cuts_of(name)) ++sharers[cut.frame];
  }

  std::vector<std::pair<Frame, std::vector<std::string_view>>> families;
  std::map<Frame, size_t> places;
  for (const auto& name : names) {
    const Cut cut = best_cut(name, sharers);
    const size_t fresh = families.size();
    const size_t place =
        cut.number.empty() ? fresh : places.emplace(cut.frame, fresh).first->second;
    if (place == fresh) families.push_back({cut.frame, {}});
    families[place].second.push_back(cut.number);
  }

  std::vector<std::string> items;
  items.reserve(families.size());
  for (const auto& [frame, numbers] : families) {
    items.push_back(fmt::format("{}{}{}", frame.first, fold_numbers(numbers), frame.second));
  }
  return join(items, ",");
}

bool natural_less(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    const std::string_view x = leading_digits(left);
    const std::string_view y = leading_digits(right);
    if (x.empty() || y.empty()) {
      if (left[0] != right[0]) return left.substr(0, 1) < right.substr(0, 1);
    } else if (without_zeros(x) != without_zeros(y)) {
      return shorter_or_less(without_zeros(x), without_zeros(y));
    }
    left.remove_prefix(std::max<size_t>(x.size(), 1));
    right.remove_prefix(std::max<size_t>(y.size(), 1));
  }
  if (left.empty() && right.empty()) return a < b;  // they differ in padding at most
  return left.empty();
}

}  // namespace beo

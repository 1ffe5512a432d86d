#include "lib/schedule/tasks.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr size_t longest_index_list = 60;

}  // namespace

wire::Array parse_array(std::string_view text) {
  const auto wrong = [whole = printable(text)] {
    return usage_error("--array takes indexes such as 1-100, 0,5,10-90:10 or 1-100%8, not " +
                       whole);
  };
  // Cuts off the number after `mark`, if there is one.
  const auto take = [&](std::string_view& from, char mark) -> std::optional<uint32_t> {
    const size_t at = from.find(mark);
    if (at == from.npos) return std::nullopt;
    const auto number = parse_integer(from.substr(at + 1));
    if (!number || *number < 0 || *number > INT32_MAX) throw wrong();
    from = from.substr(0, at);
    return *number;
  };
  wire::Array array;
  const auto at_once = take(text, '%');
  array.set_most_at_once(at_once.value_or(0));
  for (std::string_view item : split(text, ',')) {
    const auto step = take(item, ':');
    const auto last = take(item, '-');
    const int64_t first = parse_integer(item).value_or(-1);
    if (first < 0 || first > INT32_MAX || last.value_or(first) < first || step == 0U) throw wrong();
    wire::TaskRange& range = *array.add_ranges();
    range.set_first(first);
    range.set_last(last.value_or(first));
    range.set_step(step.value_or(1));
  }
  if (array.ranges().empty() || at_once == 0U) throw wrong();
  std::ignore = indexes_of(array);
  return array;
}

std::vector<uint32_t> indexes_of(const wire::Array& array) {
  std::vector<uint32_t> indexes;
  for (const wire::TaskRange& range : array.ranges()) {
    for (uint64_t index = range.first(); index <= range.last();
         index += std::max(1U, range.step())) {
      if (indexes.size() == max_tasks)
        throw usage_error(fmt::format("an array can have at most {} tasks", max_tasks));
      indexes.push_back(index);
    }
  }
  if (indexes.empty()) throw usage_error("the array has no task");
  std::ranges::sort(indexes);
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());
  return indexes;
}

wire::Array array_with(const std::vector<uint32_t>& indexes) {
  wire::Array array;
  wire::TaskRange* range = nullptr;
  for (const uint32_t index : indexes) {
    if (range == nullptr || range->last() + 1 != index)
      (range = array.add_ranges())->set_first(index);
    range->set_last(index);
  }
  return array;
}

std::string fold_indexes(const std::vector<uint32_t>& indexes) {
  const wire::Array array = array_with(indexes);
  std::string text;
  for (const wire::TaskRange& range : array.ranges()) {
    if (text.size() > longest_index_list) return text + ",...";
    text += (text.empty() ? "" : ",") + std::to_string(range.first());
    if (range.last() != range.first()) text += "-" + std::to_string(range.last());
  }
  return text;
}

}  // namespace beo

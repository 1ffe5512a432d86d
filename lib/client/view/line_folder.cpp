#include "lib/client/view/line_folder.h"

#include <fmt/core.h>

#include <queue>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo::client {
namespace {

constexpr size_t most_held = 128 << 20;
// Roughly what the containers take.
constexpr size_t bytes_a_line = 256;
constexpr size_t bytes_a_rank = 96;

}  // namespace

void LineFolder::add(const wire::Chunk& chunk) {
  std::string& unfinished = unfinished_[{chunk.rank(), chunk.is_stderr()}];
  const auto pieces = split(chunk.data(), '\n');
  for (const auto& piece : pieces) {
    unfinished += piece;
    if (&piece != &pieces.back() || unfinished.size() > most_held)
      add_line(chunk.rank(), chunk.is_stderr(), std::exchange(unfinished, {}));
  }
}

void LineFolder::add_line(uint32_t rank, bool is_stderr, std::string text) {
  auto& [key, repeats] = *seen_[is_stderr ? 1 : 0].try_emplace(std::move(text)).first;
  const size_t occurrence = repeats.count[rank]++;
  if (occurrence == repeats.lines.size()) {
    repeats.lines.push_back(lines_.size());
    lines_.push_back({is_stderr, &key, {}});
    held_bytes_ += key.size() + bytes_a_line;
  }
  held_bytes_ += bytes_a_rank;
  const size_t index = repeats.lines[occurrence];
  lines_[index].ranks.insert(rank);
  if (const auto [last, is_first] = last_of_rank_.try_emplace(rank, index); !is_first) {
    lines_[std::exchange(last->second, index)].next.push_back(index);
    ++lines_[index].waits_for;
  }
}

// As they came, except that each rank's lines keep their order wherever the ranks agree on it.
std::vector<size_t> LineFolder::in_order() {
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < lines_.size(); ++i) {
    if (lines_[i].waits_for == 0) ready.push(i);
  }
  std::vector<size_t> order;
  for (size_t first_waiting = 0; order.size() < lines_.size();) {
    if (ready.empty()) {
      while (lines_[first_waiting].waits_for <= 0) ++first_waiting;
      lines_[first_waiting].waits_for = 0;
      ready.push(first_waiting);
    }
    order.push_back(ready.top());
    ready.pop();
    for (const size_t next : lines_[order.back()].next) {
      if (--lines_[next].waits_for == 0) ready.push(next);
    }
  }
  return order;
}

void LineFolder::finish() {
  finished_ = true;
  for (auto& [source, text] : std::exchange(unfinished_, {})) {
    if (!text.empty()) add_line(source.first, source.second, std::move(text));
  }
}

std::string LineFolder::label_of(const Line& line) const {
  if (names_.empty()) return "[" + fold_numbers(line.ranks) + "] ";
  std::vector<std::string> names;
  names.reserve(line.ranks.size());
  for (const uint32_t rank : line.ranks) names.push_back(names_.at(rank));
  return fold_hosts(names) + ": ";
}

std::vector<LineWeaver::Text> LineFolder::take() {
  if (!finished_ && held_bytes_ < most_held) return {};
  held_bytes_ = 0;
  std::vector<LineWeaver::Text> texts;
  for (const size_t index : in_order()) {
    const Line& line = lines_[index];
    if (texts.empty() || texts.back().is_stderr != line.is_stderr)
      texts.push_back({line.is_stderr, ""});
    texts.back().bytes += label_of(line) + *line.text + "\n";
  }
  seen_ = {};
  lines_.clear();
  last_of_rank_.clear();
  return texts;
}

std::string fold_numbers(const std::set<uint32_t>& numbers) {
  std::string text;
  for (const uint32_t number : numbers) {
    const bool continues = number > 0 && numbers.contains(number - 1);
    if (!continues) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
    if (continues && !numbers.contains(number + 1)) text += fmt::format("-{}", number);
  }
  return text;
}

}  // namespace beo::client

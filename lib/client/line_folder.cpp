#include "lib/client/line_folder.h"

#include <fmt/core.h>

#include "lib/base/text.h"

namespace beo::client {

void LineFolder::add(const wire::Chunk& chunk) {
  std::string& unfinished = unfinished_[{chunk.rank(), chunk.is_stderr()}];
  const auto pieces = split(chunk.data(), '\n');
  for (const auto& piece : pieces) {
    unfinished += piece;
    if (&piece != &pieces.back())
      add_line(chunk.rank(), chunk.is_stderr(), std::exchange(unfinished, {}));
  }
}

void LineFolder::add_line(uint32_t rank, bool is_stderr, std::string text) {
  auto& [key, repeats] = *seen_[is_stderr ? 1 : 0].try_emplace(std::move(text)).first;
  const size_t occurrence = repeats.count[rank]++;
  if (occurrence == repeats.lines.size()) {
    repeats.lines.push_back(lines_.size());
    lines_.push_back({is_stderr, &key, {}});
  }
  lines_[repeats.lines[occurrence]].ranks.insert(rank);
}

std::vector<LineWeaver::Text> LineFolder::finish() {
  for (auto& [source, text] : std::exchange(unfinished_, {})) {
    if (!text.empty()) add_line(source.first, source.second, std::move(text));
  }
  std::vector<LineWeaver::Text> texts;
  for (const Line& line : std::exchange(lines_, {})) {
    if (texts.empty() || texts.back().is_stderr != line.is_stderr)
      texts.push_back({line.is_stderr, ""});
    texts.back().bytes += fmt::format("[{}] {}\n", fold_numbers(line.ranks), *line.text);
  }
  seen_ = {};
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

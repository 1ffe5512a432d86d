#include "lib/client/view/line_weaver.h"

#include <fmt/core.h>

#include "lib/base/units.h"

namespace beo::client {
namespace {

constexpr size_t most_unwoven = 64 << 20;
constexpr size_t worth_a_write = 16 << 10;  // less is copied together

// A \r at the very end may be the first half of a line ending.
bool is_progress_bar(std::string_view held, size_t from) {
  const size_t carriage = held.find('\r', from == 0 ? 0 : from - 1);
  return carriage != std::string_view::npos && carriage + 1 < held.size();
}

}  // namespace

void LineWeaver::add(wire::Chunk chunk) {
  const Source source{chunk.rank(), chunk.is_stderr()};
  std::string_view data = chunk.data();
  if (!whole_lines_[source.is_stderr ? 1 : 0] ||
      (data.ends_with('\n') && !held_.contains(source))) {
    return emit(source, std::move(*chunk.mutable_data()), chunk.time_ms());
  }
  Held& held = held_.try_emplace(source, Held{"", chunk.time_ms()}).first->second;
  const size_t before = held.bytes.size();
  held.bytes += data;
  held_bytes_ += data.size();
  const bool all =
      chunk.last() || held_bytes_ > most_unwoven || is_progress_bar(held.bytes, before);
  const size_t newline = data.rfind('\n');
  if (!all && newline == std::string_view::npos) return;
  const size_t count = all ? held.bytes.size() : before + newline + 1;
  emit(source, held.bytes.substr(0, count), held.time_ms);
  held.bytes.erase(0, count);
  held_bytes_ -= count;
  if (held.bytes.empty()) held_.erase(source);
}

void LineWeaver::flush() {
  for (const auto& [source, held] : held_) emit(source, held.bytes, held.time_ms);
  held_.clear();
  held_bytes_ = 0;
}

bool LineWeaver::save(wire::OutputCursor& cursor, size_t most_bytes) const {
  constexpr size_t bytes_around_a_line = 32;
  if (held_bytes_ + held_.size() * bytes_around_a_line > most_bytes) return false;
  const auto name = [](wire::Chunk& chunk, Source source) -> wire::Chunk& {
    chunk.set_rank(source.rank);
    chunk.set_is_stderr(source.is_stderr);
    return chunk;
  };
  cursor.clear_held();
  cursor.clear_open_line();
  for (const auto& [source, held] : held_) name(*cursor.add_held(), source).set_data(held.bytes);
  if (const auto& open = open_lines_[0]) name(*cursor.mutable_open_line(), *open);
  return true;
}

void LineWeaver::resume(const wire::OutputCursor& cursor) {
  for (const wire::Chunk& chunk : cursor.held()) {
    held_[{chunk.rank(), chunk.is_stderr()}].bytes = chunk.data();
    held_bytes_ += chunk.data().size();
  }
  if (cursor.has_open_line())
    open_lines_[0] = Source{cursor.open_line().rank(), cursor.open_line().is_stderr()};
}

std::optional<LineWeaver::Source>& LineWeaver::open_line(bool is_stderr) {
  return open_lines_[is_stderr && !style_.one_file ? 1 : 0];
}

std::string LineWeaver::prefix(uint32_t rank, int64_t time_ms) const {
  std::string text =
      style_.timestamps ? fmt::format("{}.{:03} ", format_time(time_ms), time_ms % 1000) : "";
  if (rank < names_.size()) return text + names_[rank] + ": ";
  return style_.label ? fmt::format("{}[{}] ", text, rank) : text;
}

void LineWeaver::emit(Source source, std::string bytes, int64_t time_ms) {
  if (bytes.empty()) return;
  auto& open = open_line(source.is_stderr);
  if (open && open->rank != source.rank) put(std::exchange(open, std::nullopt)->is_stderr, "\n");
  bool at_start = !open;
  open = bytes.ends_with('\n') ? std::nullopt : std::optional(source);
  const std::string start = prefix(source.rank, time_ms);
  if (start.empty() && bytes.size() >= worth_a_write)
    return ready_.push_back({source.is_stderr, std::move(bytes)});
  for (std::string_view rest = bytes; !rest.empty(); at_start = true) {
    const size_t end = start.empty() ? rest.size() : std::min(rest.find('\n'), rest.size() - 1) + 1;
    if (at_start) put(source.is_stderr, start);
    put(source.is_stderr, rest.substr(0, end));
    rest.remove_prefix(end);
  }
}

void LineWeaver::say(std::string_view line) {
  if (std::exchange(open_line(true), std::nullopt)) put(true, "\n");
  put(true, line);
}

void LineWeaver::put(bool is_stderr, std::string_view bytes) {
  if (bytes.empty()) return;
  if (ready_.empty() || ready_.back().is_stderr != is_stderr ||
      ready_.back().bytes.size() >= 4 * worth_a_write)
    ready_.push_back({is_stderr, ""});
  ready_.back().bytes += bytes;
}

}  // namespace beo::client

#include "lib/client/view/line_weaver.h"

#include <fmt/core.h>

#include "lib/base/units.h"

namespace beo::client {
namespace {

constexpr size_t most_unwoven = 64 << 20;

// A \r at the very end may be the first half of a line ending.
bool is_progress_bar(std::string_view held, size_t from) {
  const size_t carriage = held.find('\r', from == 0 ? 0 : from - 1);
  return carriage != std::string_view::npos && carriage + 1 < held.size();
}

}  // namespace

void LineWeaver::add(const wire::Chunk& chunk) {
  const Source source{chunk.rank(), chunk.is_stderr()};
  std::string_view data = chunk.data();
  if (!whole_lines_[source.is_stderr ? 1 : 0] ||
      (data.ends_with('\n') && !held_.contains(source))) {
    return emit(source, data, chunk.time_ms());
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
  emit(source, std::string_view(held.bytes).substr(0, count), held.time_ms);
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

void LineWeaver::emit(Source source, std::string_view bytes, int64_t time_ms) {
  if (bytes.empty()) return;
  auto& open = open_line(source.is_stderr);
  if (open && open->rank != source.rank) put(std::exchange(open, std::nullopt)->is_stderr, "\n");
  const bool ends_line = bytes.ends_with('\n');
  const std::string start = prefix(source.rank, time_ms);
  for (bool at_start = !open; !bytes.empty(); at_start = true) {
    const size_t end =
        start.empty() ? bytes.size() : std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    if (at_start) put(source.is_stderr, start);
    put(source.is_stderr, bytes.substr(0, end));
    bytes.remove_prefix(end);
  }
  open = ends_line ? std::nullopt : std::optional(source);
}

void LineWeaver::say(std::string_view line) {
  if (std::exchange(open_line(true), std::nullopt)) put(true, "\n");
  put(true, line);
}

void LineWeaver::put(bool is_stderr, std::string_view bytes) {
  if (bytes.empty()) return;
  if (ready_.empty() || ready_.back().is_stderr != is_stderr) ready_.push_back({is_stderr, ""});
  ready_.back().bytes += bytes;
}

}  // namespace beo::client

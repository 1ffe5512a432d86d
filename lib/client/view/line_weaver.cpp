#include "lib/client/view/line_weaver.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/units.h"

namespace beo::client {
namespace {

constexpr size_t worth_a_write = 16 << 10;  // less is copied together

// A \r at the very end may be the first half of a line ending, and one in much data is data.
bool is_progress_bar(std::string_view held, std::string_view more) {
  return !more.empty() && more.size() < worth_a_write &&
         (held.ends_with('\r') || more.find('\r') < more.size() - 1);
}

}  // namespace

bool LineWeaver::Text::refill() {
  if (!overflow) return false;
  bytes.resize(1 << 20);
  bytes.resize(std::max<ssize_t>(0, read(overflow.get(), bytes.data(), bytes.size())));
  return !bytes.empty();
}

void LineWeaver::add(wire::Chunk chunk) {
  const Stream source = stream_of(chunk);
  std::string& data = *chunk.mutable_data();
  const size_t whole = data.rfind('\n') + 1;
  const auto held = held_.find(source);
  const std::string_view before =
      whole == 0 && held != held_.end() ? std::string_view(held->second.bytes) : "";
  std::string rest;
  if (whole_lines_[source.is_stderr ? 1 : 0] && !chunk.last() &&
      !is_progress_bar(before, std::string_view(data).substr(whole))) {
    rest = data.substr(whole);
    data.resize(whole);
  }
  if (!data.empty() || chunk.last()) let_out(source);
  emit(source, std::move(data), chunk.time_ms());
  if (rest.empty() || hold(source, rest, chunk.time_ms())) return;
  let_out(source);  // better a line in two than none
  emit(source, std::move(rest), chunk.time_ms());
}

bool LineWeaver::hold(Stream source, std::string_view start_of_line, int64_t time_ms) {
  Held& held = held_.try_emplace(source, Held{"", time_ms}).first->second;
  if (!held.overflow && (held.bytes.empty() || held_bytes_ < most_in_memory_)) {
    held.bytes += start_of_line;
    held_bytes_ += start_of_line.size();
    return true;
  }
  if (!held.overflow) held.overflow.reset(open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  const off_t size = lseek(held.overflow.get(), 0, SEEK_CUR);
  if (write_all(held.overflow.get(), start_of_line)) return true;
  std::ignore = ftruncate(held.overflow.get(), size);
  return false;
}

void LineWeaver::let_out(Stream source) {
  const auto entry = held_.extract(source);
  if (!entry) return;
  Held& held = entry.mapped();
  held_bytes_ -= held.bytes.size();
  emit(source, std::move(held.bytes), held.time_ms);
  if (!held.overflow) return;
  lseek(held.overflow.get(), 0, SEEK_SET);
  ready_.back().overflow = std::move(held.overflow);
}

void LineWeaver::flush() {
  while (!held_.empty()) let_out(held_.begin()->first);
}

bool LineWeaver::save(wire::OutputCursor& cursor, size_t most_bytes) const {
  constexpr size_t bytes_around_a_line = 32;
  if (held_bytes_ + held_.size() * bytes_around_a_line > most_bytes ||
      std::ranges::any_of(held_, [](const auto& it) { return bool(it.second.overflow); }))
    return false;
  const auto name = [](wire::Chunk& chunk, Stream source) -> wire::Chunk& {
    chunk.set_rank(source.rank);
    chunk.set_is_stderr(source.is_stderr);
    chunk.set_task_rank(source.task_rank);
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
    held_[stream_of(chunk)].bytes = chunk.data();
    held_bytes_ += chunk.data().size();
  }
  if (cursor.has_open_line()) open_lines_[0] = stream_of(cursor.open_line());
}

std::optional<Stream>& LineWeaver::open_line(bool is_stderr) {
  return open_lines_[is_stderr && !style_.one_file ? 1 : 0];
}

std::string LineWeaver::prefix(uint32_t rank, int64_t time_ms) const {
  std::string text =
      style_.timestamps ? fmt::format("{}.{:03} ", format_time(time_ms), time_ms % 1000) : "";
  if (rank < names_.size()) return text + names_[rank] + ": ";
  return style_.label ? fmt::format("{}[{}] ", text, rank) : text;
}

void LineWeaver::emit(Stream source, std::string bytes, int64_t time_ms) {
  if (bytes.empty()) return;
  auto& open = open_line(source.is_stderr);
  if (open && (open->rank != source.rank || open->task_rank != source.task_rank))
    put(std::exchange(open, std::nullopt)->is_stderr, "\n");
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
  if (ready_.empty() || ready_.back().is_stderr != is_stderr || ready_.back().overflow ||
      ready_.back().bytes.size() >= 4 * worth_a_write)
    ready_.push_back({is_stderr, ""});
  ready_.back().bytes += bytes;
}

}  // namespace beo::client

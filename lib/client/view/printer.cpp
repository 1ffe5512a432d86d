#include "lib/client/view/printer.h"

#include <fmt/core.h>
#include <poll.h>

#include <cerrno>

#include "lib/base/os/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/job_report.h"
#include "lib/joblog/record.h"
#include "lib/wire/job_facts.h"

namespace beo::client {
namespace {

constexpr int leaving_ms = 200;

bool becomes_writable(int fd, int timeout_ms) {
  pollfd writable{fd, POLLOUT, 0};
  return poll(&writable, 1, timeout_ms) > 0;
}

}  // namespace

Printer::Printer(PrintOptions options, const wire::Watch& watch)
    : options_(std::move(options)),
      ranks_(watch.ranks().begin(), watch.ranks().end()),
      out_is_terminal_(isatty(options_.out) == 1),
      err_is_terminal_(isatty(options_.err) == 1),
      weaver_({options_.label, options_.timestamps, same_file(options_.out, options_.err)}),
      silent_(watch.no_output()) {
  if (!watch.has_tail_lines()) position_ = 0;
}

void Printer::start(const wire::Watching& watching) {
  job_ = wire::job_label(watching.job().id());
  is_damaged_ = watching.is_damaged();
  interactive_ = watching.job().interactive();
  surplus_lines_ =
      interactive_ && out_is_terminal_ && options_.mention_earlier ? 0 : watching.surplus_lines();
  if (watching.log_removed() && !silent_) {
    say(fmt::format(
        "the log of job {} has been removed, for its age, for space or by `beoctl clean`", job_));
    silent_ = is_log_removed_ = true;
  }
  if (options_.mention_earlier && !interactive_ &&
      (watching.offset() != 0 || surplus_lines_ != 0)) {
    say(fmt::format("for earlier output: beoctl logs {}", job_));
  }
}

void Printer::describe_ranks(const wire::Job& job) {
  if (job.is_exec()) {
    weaver_.name_ranks(wire::node_names(job));
    folder_.name_ranks(wire::node_names(job));
  }
  const uint32_t ranks = job.placement().ranks();
  const bool can_mix = ranks != 1 && ranks_.size() != 1 && !interactive_;
  weaver_.keep_lines_whole(can_mix && !out_is_terminal_, can_mix && !err_is_terminal_);
}

void Printer::reach(uint64_t position) {
  if (position_ && position > *position_) {
    weaver_.flush();
    say(fmt::format("[{} of output is missing here{}]", format_size(position - *position_),
                    is_damaged_ ? ": the log is damaged" : ""));
    needs_modes_ = marked_a_gap_ = true;
  }
  position_ = position;
}

void Printer::add(const wire::LogPiece& piece) {
  is_damaged_ = is_damaged_ || piece.is_damaged();
  for (std::string_view rest = piece.records(); !silent_ && is_framed(rest);) {
    if (auto record = take_record(rest)) {
      add_record(*record);
      continue;
    }
    is_damaged_ = true;
    for (wire::LogRecord& run : salvage(rest, position_.value_or(0))) {
      run.set_attempt(attempt_);
      add_record(run);
    }
    rest.remove_prefix(record_size(rest));
  }
  collect();
}

void Printer::add_record(wire::LogRecord& record) {
  reach(record.position());
  position_ = record.position() + output_bytes(record);
  if (std::exchange(attempt_, record.attempt()) != record.attempt() && attempt_ > 1 &&
      !options_.fold) {
    weaver_.flush();
    say(fmt::format("[attempt {}]", attempt_));
  }
  for (wire::Chunk& chunk : *record.mutable_chunks()) add_chunk(chunk);
}

// False until the first wanted line. Other ranks may be in the middle of wanted lines by then.
bool Printer::skip_surplus(wire::Chunk& chunk) {
  std::string& data = *chunk.mutable_data();
  size_t skipped = 0;
  for (size_t end = 0; surplus_lines_ > 0 && (end = data.find('\n', skipped)) != data.npos;
       --surplus_lines_)
    skipped = end + 1;
  data.erase(0, skipped);
  if (skipped != 0 || chunk.last()) begun_lines_.erase(stream_of(chunk));
  if (surplus_lines_ > 0) {
    if (!data.empty() && !chunk.last()) begun_lines_[stream_of(chunk)].push_back(std::move(chunk));
    return false;
  }
  for (auto& [stream, pieces] : std::exchange(begun_lines_, {})) {
    for (wire::Chunk& piece : pieces) add_chunk(piece);
  }
  return true;
}

void Printer::add_chunk(wire::Chunk& chunk) {
  if (!ranks_.empty() && !ranks_.contains(chunk.rank())) return;
  if (options_.collect) return options_.collect(chunk);
  std::string& data = *chunk.mutable_data();
  if (surplus_lines_ > 0 && !skip_surplus(chunk)) return;
  if (out_is_terminal_ && interactive_ && chunk.rank() == 0 && std::exchange(needs_modes_, false)) {
    data.insert(0, chunk.terminal_modes());
  }
  options_.fold ? folder_.add(chunk) : weaver_.add(std::move(chunk));
}

void Printer::finish(const wire::Job& job) {
  if (silent_) return;
  reach(job.output_bytes());
  weaver_.flush();
  folder_.finish();
  collect();
}

void Printer::report(const wire::Job& job) {
  if (job.state() == wire::SUCCEEDED) return;
  const std::string text = report_of(job).render();
  std::vector<std::string> lines;
  for (const auto line : split(text, '\n')) lines.push_back(printable(line));
  say(join(lines, "\n"));
}

// The \r is for a terminal in raw mode.
void Printer::say(const std::string& words) {
  weaver_.say(fmt::format("beoctl: {}{}\n", words, interactive_ && err_is_terminal_ ? "\r" : ""));
  collect();
}

bool Printer::save(wire::OutputCursor& cursor, size_t most_bytes) const {
  cursor.set_position(position_.value_or(0));
  cursor.set_attempt(attempt_);
  return weaver_.save(cursor, most_bytes);
}

void Printer::resume(const wire::OutputCursor& cursor) {
  position_ = cursor.position();
  attempt_ = cursor.attempt();
  weaver_.resume(cursor);
}

void Printer::collect() {
  for (auto& text : weaver_.take()) unwritten_.push_back(std::move(text));
  for (auto& text : folder_.take()) unwritten_.push_back(std::move(text));
}

void Printer::silence() {
  silent_ = true;
  unwritten_.clear();
}

std::optional<Printer::Failure> Printer::write() {
  while (!unwritten_.empty()) {
    auto& [is_stderr, bytes, overflow] = unwritten_.front();
    const int fd = is_stderr ? options_.err : options_.out;
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EAGAIN && becomes_writable(fd, -1)) continue;
    if (count < 0 && errno == EINTR) return std::nullopt;
    if (count < 0) {
      const Failure failure{is_stderr, errno};
      unwritten_.pop_front();
      return failure;
    }
    if (is_stderr ? err_is_terminal_ : out_is_terminal_)
      modes_.scan(std::string_view(bytes).substr(0, count));
    bytes.erase(0, count);
    if (!bytes.empty()) return std::nullopt;  // perhaps a signal
    if (!unwritten_.front().refill()) unwritten_.pop_front();
  }
  return std::nullopt;
}

void Printer::leave(bool more_to_say) {
  const int terminal = out_is_terminal_ ? options_.out : options_.err;
  const std::string reset = modes_.to_leave();
  if (!reset.empty() && becomes_writable(terminal, leaving_ms))
    std::ignore = write_all(terminal, reset);
  modes_ = {};
  if (more_to_say) weaver_.say("");
  for (const auto& text : weaver_.take()) {
    if (becomes_writable(options_.err, leaving_ms))
      std::ignore = write_all(options_.err, text.bytes);
  }
}

}  // namespace beo::client

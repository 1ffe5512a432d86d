#include "daemon/step/stdio/output_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace beo::step {
namespace {

constexpr Millis hold_time{50};
// Waking for each line would slow a rank that prints many, one at a time.
constexpr Millis pause_after_little{1};
constexpr size_t little = 4096;
constexpr size_t recent_bytes = 8192;
constexpr size_t usual_pipe = 64 << 10;
// Only for a rank that fills its pipe, since the kernel rations their size.
constexpr size_t grown_pipe = 256 << 10;
constexpr size_t largest_pipe = 1 << 20;

}  // namespace

OutputStream::OutputStream(Fd fd, Source source, Uplink& uplink, std::string& recent)
    : fd_(std::move(fd)), source_(source), uplink_(uplink), recent_(recent) {}

// While the rank waits for us, the rest of its line may be waiting too: the start stays held.
void OutputStream::arm(Poller& poller) {
  if (!uplink_.takes_output()) return;
  if (Clock::now() < next_read_) return poller.wake_at(next_read_);
  poller.on(fd(), POLLIN, [this] {
    if (read() < little && fd_ && !source_.interactive)
      next_read_ = Clock::now() + pause_after_little;
  });
  poller.wake_at(held_until_);
}

void OutputStream::tick(Time now) {
  const auto overdue = [&] { return held_until_ && now >= *held_until_; };
  if (!overdue() || !uplink_.takes_output()) return;
  read();
  if (overdue()) pass_on();
}

size_t OutputStream::read() {
  if (!fd_) return 0;
  std::array<char, grown_pipe> block;
  const size_t most = std::min(block.size(), uplink_.read_bytes());
  const ssize_t count = ::read(fd(), block.data(), most);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) close();  // a terminal ends with EIO
    return 0;
  }
  if (std::cmp_equal(count, usual_pipe) && !std::exchange(has_grown_, true))
    fcntl(fd(), F_SETPIPE_SZ, grown_pipe);
  add({block.data(), static_cast<size_t>(count)});
  return count;
}

void OutputStream::add(std::string_view data) {
  recent_ += data.substr(data.size() - std::min(data.size(), recent_bytes));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), recent_bytes));
  const size_t whole = source_.interactive ? data.size() : data.rfind('\n') + 1;
  if (whole != 0) pass_on(data.substr(0, whole));
  held_ += data.substr(whole);
  if (held_.size() >= std::min(uplink_.read_bytes(), usual_pipe)) pass_on();
  if (!held_.empty() && !held_until_) held_until_ = Clock::now() + hold_time;
}

void OutputStream::pass_on(std::string_view more, bool last) {
  wire::Chunk chunk;
  chunk.set_rank(source_.rank);
  chunk.set_is_stderr(source_.is_stderr);
  chunk.set_last(last);
  chunk.set_continues(in_mid_line_);
  if (source_.interactive) {
    chunk.set_terminal_modes(modes_.to_enter());
    modes_.scan(more);
  }
  in_mid_line_ = !last && !more.ends_with('\n');
  held_ += more;
  chunk.set_data(std::exchange(held_, {}));
  uplink_.add_output(std::move(chunk));
  held_until_.reset();
}

// Bounded, since something that the rank left behind may still be writing.
void OutputStream::drain() {
  for (size_t total = 0, count = 1; count > 0 && total <= largest_pipe; total += count) {
    count = read();
  }
}

void OutputStream::close() {
  fd_.reset();
  if (in_mid_line_ || !held_.empty()) pass_on({}, true);
}

}  // namespace beo::step

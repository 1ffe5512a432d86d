#include "daemon/step/output_stream.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace beo::step {
namespace {

constexpr Millis hold_time{50};
constexpr size_t recent_bytes = 8192;
constexpr size_t largest_pipe = 1 << 20;

}  // namespace

OutputStream::OutputStream(Fd fd, Source source, Uplink& uplink, std::string& recent)
    : fd_(std::move(fd)), source_(source), uplink_(uplink), recent_(recent) {}

// While the rank waits for us, the rest of its line may be waiting too: the start stays held.
void OutputStream::arm(Poller& poller) {
  if (!uplink_.takes_output()) return;
  poller.on(fd(), POLLIN, [this] { read(); });
  poller.wake_at(held_until_);
}

void OutputStream::tick(Time now) {
  const auto overdue = [&] { return held_until_ && now >= *held_until_; };
  if (!overdue() || !uplink_.takes_output()) return;
  read();
  if (overdue()) pass_on(held_.size());
}

size_t OutputStream::read() {
  if (!fd_) return 0;
  std::array<char, 65536> block;
  const size_t most = std::min(block.size(), uplink_.read_bytes());
  const ssize_t count = ::read(fd(), block.data(), most);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) close();  // a terminal ends with EIO
    return 0;
  }
  const std::string_view data(block.data(), count);
  recent_ += data.substr(data.size() - std::min(data.size(), recent_bytes));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), recent_bytes));

  held_ += data;
  if (const size_t newline = data.rfind('\n');
      !source_.interactive && newline != std::string::npos) {
    pass_on(held_.size() - data.size() + newline + 1);
  }
  if (source_.interactive || held_.size() >= most) pass_on(held_.size());
  if (!held_.empty() && !held_until_) held_until_ = Clock::now() + hold_time;
  return count;
}

void OutputStream::pass_on(size_t count, bool last) {
  wire::Chunk chunk;
  chunk.set_rank(source_.rank);
  chunk.set_is_stderr(source_.is_stderr);
  chunk.set_data(held_.data(), count);
  chunk.set_last(last);
  if (source_.interactive) {
    chunk.set_terminal_modes(modes_.to_enter());
    modes_.scan(chunk.data());
  }
  in_mid_line_ = !last && !chunk.data().ends_with('\n');
  held_.erase(0, count);
  held_until_.reset();
  uplink_.add_output(std::move(chunk));
}

// Bounded, since something that the rank left behind may still be writing.
void OutputStream::drain() {
  for (size_t total = 0, count = 1; count > 0 && total <= largest_pipe; total += count) {
    count = read();
  }
}

void OutputStream::close() {
  fd_.reset();
  if (in_mid_line_ || !held_.empty()) pass_on(held_.size(), true);
}

}  // namespace beo::step

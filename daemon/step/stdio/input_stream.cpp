#include "daemon/step/stdio/input_stream.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace beo::step {
namespace {

constexpr size_t most_unwritten = 16 << 20;
constexpr Millis longest_look{200};
constexpr char end_of_file_key = '\x04';

}  // namespace

void InputStream::add(const wire::Input& input) {
  if (closed_) return report(input.writer());
  if (ended_ || unwritten_.size() > most_unwritten) return report(input.writer());
  Writer& writer = writers_[input.writer()];
  // Something before it was lost, and will come again.
  if (input.offset() > writer.received) return;
  const uint64_t known = writer.received - input.offset();
  if (known > 0) report(input.writer());
  if (known < input.data().size()) {
    unwritten_.append(input.data(), known);
    spans_.push_back({input.writer(), input.data().size() - known});
    writer.received += spans_.back().bytes;
  }
  ended_ = input.end();
  write();
}

void InputStream::open(Fd fd, bool is_terminal) {
  fd_ = std::move(fd);
  is_terminal_ = is_terminal;
  write();
}

void InputStream::arm(Poller& poller) {
  if (!unwritten_.empty()) poller.on(fd_.get(), POLLOUT, [this] { write(); });
  poller.wake_at(next_look_);
}

// Nothing tells a pipe's writer that a little has been read, so look now and then.
void InputStream::tick(Time now) {
  if (!next_look_ || now < *next_look_) return;
  look_interval_ = std::min(look_interval_ * 2, longest_look);
  acknowledge();
}

void InputStream::write() {
  if (!fd_) return;
  const ssize_t count = ::write(fd_.get(), unwritten_.data(), unwritten_.size());
  if (count < 0 && errno != EAGAIN) return close();
  if (count > 0) {
    unwritten_.erase(0, count);
    in_pipe_ += count;
    look_interval_ = Millis(1);
  }
  acknowledge();
  if (!ended_ || !unwritten_.empty()) return;
  if (is_terminal_) {
    std::ignore = ::write(fd_.get(), &end_of_file_key, 1);
    ended_ = false;  // a terminal goes on after Ctrl-D
  } else {
    // The rank gets its end of file, and the other end of the pipe still shows how much it reads.
    fd_.reset(::open(("/proc/self/fd/" + std::to_string(fd_.get())).c_str(),
                     O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!fd_ || in_pipe_ == 0) close();
  }
}

void InputStream::acknowledge() {
  int unread = 0;
  if (!is_terminal_) ioctl(fd_.get(), FIONREAD, &unread);
  while (std::cmp_greater(in_pipe_, unread)) {
    Span& span = spans_.front();
    const uint64_t writer = span.writer;
    const uint64_t count = std::min(span.bytes, in_pipe_ - unread);
    writers_[writer].taken += count;
    in_pipe_ -= count;
    span.bytes -= count;
    if (span.bytes == 0) spans_.pop_front();
    report(writer);
  }
  next_look_ = in_pipe_ > 0 ? std::optional(Clock::now() + look_interval_) : std::nullopt;
}

void InputStream::report(uint64_t writer) {
  wire::InputTaken taken;
  taken.set_writer(writer);
  taken.set_offset(writers_[writer].taken);
  taken.set_closed(closed_);
  uplink_.report_input(taken);
}

void InputStream::close() {
  if (fd_) acknowledge();
  fd_.reset();
  unwritten_.clear();
  next_look_.reset();
  if (std::exchange(closed_, true)) return;
  for (const auto& [writer, progress] : writers_) report(writer);
}

}  // namespace beo::step

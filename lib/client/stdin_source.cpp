#include "lib/client/stdin_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "lib/base/fd.h"

namespace beo::client {
namespace {

constexpr size_t block_bytes = 64 << 10;
constexpr uint64_t window_bytes = 1 << 20;

}  // namespace

StdinSource::StdinSource(bool always_ends) : always_ends_(always_ends) {}

StdinSource::Kind StdinSource::kind_of_stdin() {
  struct stat file{};
  fstat(STDIN_FILENO, &file);
  if (S_ISREG(file.st_mode)) return Kind::file;
  if (S_ISFIFO(file.st_mode)) return Kind::pipe;
  if (S_ISSOCK(file.st_mode)) return Kind::socket;
  return isatty(STDIN_FILENO) == 1 ? Kind::terminal : Kind::other;
}

bool StdinSource::is_exhausted() {
  const StdinSource source(true);
  if (!source.peeking_) {
    struct stat given{};
    struct stat null{};
    return fstat(STDIN_FILENO, &given) == 0 && stat("/dev/null", &null) == 0 &&
           given.st_rdev == null.st_rdev;
  }
  pollfd readable{STDIN_FILENO, POLLIN, 0};
  std::string byte(1, '\0');
  return poll(&readable, 1, 0) > 0 && source.peek(byte) == 0;
}

bool StdinSource::has_data() {
  pollfd readable{STDIN_FILENO, POLLIN, 0};
  return poll(&readable, 1, 0) > 0 && !is_exhausted();
}

bool StdinSource::is_in_background() const {
  if (kind_ != Kind::terminal) return false;
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground >= 0 && foreground != getpgrp();
}

bool StdinSource::wants_to_read() const {
  return !at_end_ && !closed_ && (peeking_ ? sent_ == 0 : sent_ - taken_ < window_bytes);
}

ssize_t StdinSource::peek(std::string& block) const {
  if (kind_ == Kind::file) {
    return pread(STDIN_FILENO, block.data(), block.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
  }
  if (kind_ == Kind::socket)
    return recv(STDIN_FILENO, block.data(), block.size(), MSG_PEEK | MSG_DONTWAIT);
  const Pipe copy = make_pipe();
  const ssize_t count = tee(STDIN_FILENO, copy.write.get(), block.size(), SPLICE_F_NONBLOCK);
  return count <= 0 ? count : ::read(copy.read.get(), block.data(), count);
}

void StdinSource::consume_peeked() {
  peeking_ = false;
  std::string block(sent_, '\0');
  pollfd readable{STDIN_FILENO, POLLIN, 0};
  if (poll(&readable, 1, 0) > 0) std::ignore = ::read(STDIN_FILENO, block.data(), block.size());
}

std::optional<wire::Input> StdinSource::read() {
  std::string block(block_bytes, '\0');
  const ssize_t count = peeking_ ? peek(block) : ::read(STDIN_FILENO, block.data(), block.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR || is_in_background())) return std::nullopt;
  wire::Input input;
  input.set_offset(sent_);
  if (count > 0) {
    input.set_data(block.data(), count);
    sent_ += count;
  } else {
    at_end_ = true;
    // A terminal that has hung up reads like Ctrl-D, but is no terminal any more.
    const bool meant =
        is_terminal() ? count == 0 && isatty(STDIN_FILENO) == 1 : always_ends_ || sent_ > 0;
    if (!meant) return std::nullopt;
    input.set_end(true);
  }
  return not_taken_.emplace_back(std::move(input));
}

void StdinSource::taken(const wire::InputTaken& progress) {
  taken_ = std::max(taken_, progress.offset());
  if (peeking_ && taken_ > 0) consume_peeked();
  closed_ = progress.closed();
  std::erase_if(not_taken_, [&](const wire::Input& input) {
    return closed_ || (!input.end() && input.offset() + input.data().size() <= taken_);
  });
}

}  // namespace beo::client

#include "lib/client/view/stdin_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "lib/base/os/fd.h"

namespace beo::client {
namespace {

constexpr size_t block_bytes = 64 << 10;
constexpr uint64_t window_bytes = 1 << 20;

}  // namespace

StdinSource::StdinSource(bool always_ends, bool owns_file)
    : always_ends_(always_ends),
      peeking_(kind_ == Kind::file ? !owns_file : kind_ != Kind::terminal && kind_ != Kind::other) {
}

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

// Once its writer has left, all that is in a pipe can be seen without taking it.
std::optional<short> StdinSource::wanted_events() const {
  if (at_end_ || closed_) return std::nullopt;
  if (peeking_ && sent_ != 0) return kind_ == Kind::pipe ? std::optional<short>(0) : std::nullopt;
  if (sent_ - std::max(taken_, stored_) >= window_bytes) return std::nullopt;
  return POLLIN;
}

bool StdinSource::is_settled() const {
  if (closed_ || is_full_ || kind_ == Kind::file) return closed_ || is_full_;
  pollfd ready{wanted_events() ? STDIN_FILENO : -1, wanted_events().value_or(0), 0};
  return !peeking_ || (not_taken_.empty() && poll(&ready, 1, 0) == 0);
}

ssize_t StdinSource::peek_at_rest(std::string& block) const {
  block.resize(std::max(0, fcntl(STDIN_FILENO, F_GETPIPE_SZ)));
  const ssize_t count = peek(block);
  block.erase(0, sent_);
  return count < 0 ? count : std::max<ssize_t>(0, count - static_cast<ssize_t>(sent_));
}

ssize_t StdinSource::peek(std::string& block) const {
  if (kind_ == Kind::file) {
    return pread(STDIN_FILENO, block.data(), block.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
  }
  if (kind_ == Kind::socket)
    return recv(STDIN_FILENO, block.data(), block.size(), MSG_PEEK | MSG_DONTWAIT);
  const Pipe copy = make_pipe();
  if (block.size() > block_bytes) fcntl(copy.write.get(), F_SETPIPE_SZ, block.size());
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
  const ssize_t count = !peeking_    ? ::read(STDIN_FILENO, block.data(), block.size())
                        : sent_ == 0 ? peek(block)
                                     : peek_at_rest(block);
  if (count < 0 && (errno == EAGAIN || errno == EINTR || is_in_background())) return std::nullopt;
  wire::Input input;
  input.set_offset(sent_);
  if (count > 0) {
    input.set_data(block.data(), count);
    input.set_is_typed(is_terminal());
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
  stored_ = std::max(stored_, progress.stored());
  is_full_ = progress.is_full();
  closed_ = progress.closed();
  std::erase_if(not_taken_, [&](const wire::Input& input) {
    return closed_ ||
           (!input.end() && input.offset() + input.data().size() <= std::max(taken_, stored_));
  });
}

}  // namespace beo::client

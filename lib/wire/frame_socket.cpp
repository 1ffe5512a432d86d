#include "lib/wire/frame_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace beo::wire {

FrameSocket::FrameSocket(Fd socket) : socket_(std::move(socket)) { set_nonblocking(fd()); }

short FrameSocket::wanted_events() const { return unsent_.empty() ? POLLIN : POLLIN | POLLOUT; }

void FrameSocket::send(std::string_view payload) {
  if (is_open()) append_frame(unsent_, payload);
}

void FrameSocket::flush() {
  if (!is_open() || unsent_.empty()) return;
  const ssize_t count = ::send(fd(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count >= 0) {
    unsent_.erase(0, count);
  } else if (errno != EAGAIN && errno != EINTR) {
    unsent_.clear();  // reading finds the end, after whatever the peer said last
  }
}

void FrameSocket::transfer() {
  flush();
  if (!is_open()) return;
  std::array<char, 262144> block;
  const ssize_t count = recv(fd(), block.data(), block.size(), 0);
  if (count > 0) {
    reader_.feed({block.data(), static_cast<size_t>(count)});
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    socket_.reset();
  }
}

}  // namespace beo::wire

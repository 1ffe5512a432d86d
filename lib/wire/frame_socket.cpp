#include "lib/wire/frame_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace beo::wire {

FrameSocket::FrameSocket(Fd socket) : socket_(std::move(socket)) { set_nonblocking(fd()); }

short FrameSocket::wanted_events() const { return unsent_.empty() ? POLLIN : POLLIN | POLLOUT; }

void FrameSocket::send(Parts payload) {
  if (is_open()) unsent_.add_frame(payload);
}

// After a failure, reading finds the end, behind whatever the peer said last.
void FrameSocket::flush() {
  if (is_open()) unsent_.send_to(fd());
}

void FrameSocket::transfer() {
  flush();
  if (!is_open()) return;
  const std::span<char> room = reader_.room();
  const ssize_t count = recv(fd(), room.data(), room.size(), 0);
  if (count > 0) {
    reader_.filled(count);
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    socket_.reset();
  }
}

}  // namespace beo::wire

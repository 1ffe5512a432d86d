#include "lib/wire/frame_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace beo::wire {

void SendQueue::add_segment(std::string bytes) {
  size_ += bytes.size();
  if (!bytes.empty()) segments_.push_back(std::move(bytes));
}

std::string SendQueue::take_segment() {
  std::string segment = std::move(segments_.front());
  segments_.pop_front();
  size_ -= segment.size();
  return segment;
}

bool SendQueue::send_to(int socket) {
  for (; !segments_.empty(); segments_.pop_front(), sent_ = 0) {
    const std::string& segment = segments_.front();
    const ssize_t count =
        ::send(socket, &segment[sent_], segment.size() - sent_, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count < 0) {
      *this = {};
      return false;
    }
    sent_ += count;
    size_ -= count;
    if (sent_ < segment.size()) break;
  }
  return true;
}

FrameSocket::FrameSocket(Fd socket) : socket_(std::move(socket)) { set_nonblocking(fd()); }

short FrameSocket::wanted_events() const { return unsent_.empty() ? POLLIN : POLLIN | POLLOUT; }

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

#include "lib/wire/send_queue.h"

#include <sys/socket.h>

#include <cerrno>

namespace beo::wire {

void SendQueue::add_frame(Parts payload) {
  constexpr size_t shared_segment_bytes = 64 << 10;
  if (segments_.empty() || segments_.back().size() + size_of(payload) > shared_segment_bytes)
    segments_.emplace_back();
  const size_t before = segments_.back().size();
  append_frame(segments_.back(), payload);
  size_ += segments_.back().size() - before;
}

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

}  // namespace beo::wire

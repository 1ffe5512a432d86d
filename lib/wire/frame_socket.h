#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/os/fd.h"
#include "lib/wire/frame.h"

namespace beo::wire {

// Bytes on their way into a non-blocking socket. They lie in segments, so that sending some
// does not move the rest, and an empty queue holds no memory.
class SendQueue {
 public:
  // Takes a message, or its bytes.
  void add_frame(const auto& payload) {
    constexpr size_t shared_segment_bytes = 32 << 10;
    if (segments_.empty() || segments_.back().size() > shared_segment_bytes)
      segments_.emplace_back();
    const size_t before = segments_.back().size();
    append_frame(segments_.back(), payload);
    size_ += segments_.back().size() - before;
  }
  void add_segment(std::string bytes);

  // Not once sending has begun.
  [[nodiscard]] std::string take_segment();

  // Sends what the socket takes now. If it is broken, drops everything and returns false.
  bool send_to(int socket);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  std::list<std::string> segments_;
  size_t sent_ = 0;  // of the first
  size_t size_ = 0;
};

// Frames on a non-blocking socket, for the programs that run their own poll loop.
class FrameSocket {
 public:
  FrameSocket() = default;
  explicit FrameSocket(Fd socket);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] short wanted_events() const;
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  // Queues the frame until the next flush or transfer.
  void send(const auto& payload) {
    if (is_open()) unsent_.add_frame(payload);
  }
  void flush();

  // Writes and reads what the socket allows now. Frames that arrived before it closed stay.
  void transfer();

  // Valid until the next transfer.
  [[nodiscard]] std::optional<std::string_view> next() { return reader_.next(); }

 private:
  Fd socket_;
  FrameReader reader_;
  SendQueue unsent_;
};

}  // namespace beo::wire

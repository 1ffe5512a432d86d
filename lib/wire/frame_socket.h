#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/fd.h"
#include "lib/wire/frame.h"
#include "lib/wire/send_queue.h"

namespace beo::wire {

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
  void send(Parts payload);
  void send(std::string_view payload) { send({payload}); }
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

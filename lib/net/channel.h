#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/os/fd.h"
#include "lib/net/loop.h"
#include "lib/wire/frame.h"

namespace beo::net {

// Frames in both directions, over a unix socket or TLS. Destroying it closes the connection, which
// is allowed inside its own handlers; none is called after that, and none from within a call.
class Channel {
 public:
  struct Handlers {
    std::function<void(std::string_view)> on_frame;
    std::function<void(const std::string& why)> on_close;
    std::function<void()> on_drained;  // optional: all that was sent has left
  };

  virtual ~Channel() = default;
  // A second call only replaces the handlers, and must not come from one of them.
  virtual void start(Handlers handlers) = 0;

  // Frames of one turn of the loop leave in one write. A peer that falls very far behind is cut.
  virtual void send(const wire::Message& message) = 0;
  [[nodiscard]] virtual size_t backlog() const = 0;
};

[[nodiscard]] std::unique_ptr<Channel> unix_channel(Loop& loop, Fd socket);

// Ignores the peer from now on, and closes the channel once the frame has had time to arrive.
void say_and_close(Loop& loop, std::unique_ptr<Channel> channel, const wire::Message& message);

// What lies between a channel's frames and its socket.
class Transport {
 public:
  virtual ~Transport() = default;

  // Reads what has arrived. True if more can be had without waiting. Throws at the end.
  virtual bool receive(int socket, wire::FrameReader& reader) = 0;

  // The frames as they are to be sent. Throws if it cannot.
  [[nodiscard]] virtual std::string encode(std::string frames) = 0;
};

[[nodiscard]] std::unique_ptr<Channel> socket_channel(Loop& loop, Fd socket,
                                                      std::unique_ptr<Transport> transport);

}  // namespace beo::net

#pragma once

#include <optional>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/wire/control.pb.h"
#include "lib/wire/frame_socket.h"

namespace beo::client {

class ControllerGone : public Error {
 public:
  explicit ControllerGone(const std::string& cause)
      : Error(cause, "see whether the command took effect, and repeat it if not") {}
};

// One connection to the controller.
class Connection {
 public:
  // `settings` go with the first request.
  Connection(Fd socket, std::optional<wire::Settings> settings, bool only_reads = false)
      : socket_(std::move(socket)), settings_(std::move(settings)), only_reads_(only_reads) {}

  // Waits for the reply. Throws the controller's error, or ControllerGone.
  wire::Reply call(wire::Request request);

  // For a caller with a poll loop of its own.
  void send(wire::Request request);
  [[nodiscard]] std::optional<wire::Reply> next();
  [[nodiscard]] std::optional<wire::Reply> await(Time deadline);  // nothing once that has passed
  [[nodiscard]] wire::FrameSocket& socket() { return socket_; }

  // The latest word on the way to a distant head, if there has been any.
  [[nodiscard]] const std::optional<wire::LinkNews>& link() const { return link_; }

  // Waits for that word.
  void await_link();

  // Why the way to a distant head broke, in one line; empty if it did not.
  [[nodiscard]] std::string link_trouble() const;

 private:
  void wait(Time deadline);

  wire::FrameSocket socket_;
  std::optional<wire::Settings> settings_;
  bool only_reads_;
  std::optional<wire::LinkNews> link_;
};

}  // namespace beo::client

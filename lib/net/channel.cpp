#include "lib/net/channel.h"

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <cerrno>

#include "lib/net/stream_channel.h"

namespace beo::net {

std::unique_ptr<Channel> unix_channel(Loop& loop, Fd socket) {
  using Protocol = asio::local::stream_protocol;
  return std::make_unique<StreamChannel<Protocol::socket, 131072>>(
      std::make_shared<Protocol::socket>(loop.context(), Protocol(), socket.release()));
}

void say_and_close(Loop& loop, std::unique_ptr<Channel> channel, std::string_view payload) {
  channel->start({[](std::string_view) {}, [](const std::string&) {}});
  channel->send(payload);
  const auto timer = std::make_shared<Timer>(loop);
  timer->start(Millis(2000), [timer, kept = std::shared_ptr(std::move(channel))] {});
}

// Accepts by hand, because Asio's sockets do not close on exec.
struct Acceptor::State : std::enable_shared_from_this<State> {
  State(Loop& loop, Fd socket, std::function<void(Fd)> handler)
      : listener(loop.context(), socket.release()),
        pause(loop),
        on_connection(std::move(handler)) {}

  void await() {
    listener.async_wait(asio::posix::descriptor_base::wait_read,
                        [self = shared_from_this()](std::error_code) { self->accept(); });
  }

  void accept() {
    while (listener.is_open()) {
      Fd connection(accept4(listener.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      if (connection) {
        on_connection(std::move(connection));
      } else if (errno == EAGAIN) {
        return await();
      } else if (errno != ECONNABORTED) {  // out of descriptors: do not spin
        return pause.start(Millis(100), [this] { accept(); });
      }
    }
  }

  asio::posix::stream_descriptor listener;
  Timer pause;
  std::function<void(Fd)> on_connection;
};

Acceptor::Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_connection)
    : state_(std::make_shared<State>(loop, std::move(listener), std::move(on_connection))) {
  state_->await();
}

Acceptor::~Acceptor() {
  std::error_code ignored;
  state_->listener.close(ignored);
}

}  // namespace beo::net

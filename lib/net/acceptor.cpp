#include "lib/net/acceptor.h"

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <cerrno>

namespace beo::net {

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
    // A flood must not keep the loop from its other work.
    constexpr int accepted_at_a_time = 64;
    for (int turn = 0; listener.is_open(); ++turn) {
      if (turn == accepted_at_a_time) return await();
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

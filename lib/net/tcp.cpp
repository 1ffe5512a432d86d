#include "lib/net/tcp.h"

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <cerrno>

namespace beo::net {
namespace {

Fd bound_socket(const std::string& address, int port) {
  Fd bound = tcp_socket();
  set_option(bound.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  const asio::ip::tcp::endpoint local(asio::ip::make_address_v4(address), port);
  return bind(bound.get(), local.data(), local.size()) == 0 ? std::move(bound) : Fd();
}

}  // namespace

Fd tcp_socket() { return Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

Fd listen_tcp(const std::string& address, int port) {
  Fd listener = bound_socket(address, port);
  return listener && listen(listener.get(), SOMAXCONN) == 0 ? std::move(listener) : Fd();
}

bool is_port_free(int port) { return static_cast<bool>(bound_socket("0.0.0.0", port)); }

std::string peer_address(int socket) {
  asio::ip::tcp::endpoint peer;
  socklen_t size = peer.capacity();
  return getpeername(socket, peer.data(), &size) == 0 ? peer.address().to_string() : "";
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

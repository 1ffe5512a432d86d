#include "lib/net/tcp.h"

#include <sys/socket.h>

#include <asio/ip/tcp.hpp>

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

}  // namespace beo::net

// Plain TCP sockets over IPv4, none of which blocks, and accepting on any listening socket.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/base/os/fd.h"
#include "lib/net/loop.h"

namespace beo::net {

[[nodiscard]] Fd tcp_socket();

// For options that only tune: a failure is ignored.
void set_option(int socket, int level, int name, int value);

// No descriptor, with errno, on failure.
[[nodiscard]] Fd listen_tcp(const std::string& address, int port);

// On all addresses. It finds out without listening.
[[nodiscard]] bool is_port_free(int port);

// Empty if the peer has already gone.
[[nodiscard]] std::string peer_address(int socket);

// Accepts connections on a listening socket until it is destroyed.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_connection);
  ~Acceptor();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace beo::net

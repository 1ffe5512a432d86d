// Plain TCP sockets, over IPv4. None of them blocks.
#pragma once

#include <string>

#include "lib/base/fd.h"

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

}  // namespace beo::net

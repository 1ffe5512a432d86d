// Paths may be of any length, although a socket's address holds only 108 bytes.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/os/fd.h"

namespace beo {

// Replaces what is at `path`. The socket does not block.
[[nodiscard]] Fd listen_unix(const std::string& path, int type = SOCK_STREAM);

// No descriptor, with errno, if nobody listens.
[[nodiscard]] Fd connect_unix(const std::string& path, int type = SOCK_STREAM);

struct SocketPair {
  Fd ours;
  Fd theirs;
};
// `failure` starts the error.
[[nodiscard]] SocketPair socket_pair(const std::string& failure, int type = SOCK_STREAM);

// No descriptor if nobody is waiting, or if it was another user.
[[nodiscard]] Fd accept_owner(int listener);

[[nodiscard]] uid_t peer_user(int socket);
[[nodiscard]] bool peer_is_owner(int socket);

// The process that connected; 0 if there is none.
[[nodiscard]] pid_t peer_process(int socket);

// One packet, and with it up to four descriptors.
[[nodiscard]] bool send_packet(int socket, std::string_view data, const std::vector<int>& passed);

struct Packet {
  std::string data;  // empty at the end of the connection
  std::vector<Fd> passed;
};
[[nodiscard]] Packet receive_packet(int socket);

}  // namespace beo

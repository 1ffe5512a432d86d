// libpmix listens on a TCP port at which any local user could claim to be a rank, or stall the
// server by saying nothing. It has no setting against that. So this program defines listen() and
// accept() itself: the port never opens, and the library's clients are the connections that the
// step has checked and passed on.

#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>

#include "daemon/step/process/child.h"
#include "lib/base/os/unix_socket.h"

extern "C" int listen(int socket, int /*backlog*/) noexcept {
  return dup2(beo::step::pmi_descriptor, socket) < 0 ? -1 : 0;
}

extern "C" int accept(int socket, sockaddr* address, socklen_t* size) {
  beo::Packet packet = beo::receive_packet(socket);
  if (packet.passed.empty()) {
    errno = EAGAIN;
    return -1;
  }
  if (address != nullptr) getpeername(packet.passed[0].get(), address, size);
  return packet.passed[0].release();
}

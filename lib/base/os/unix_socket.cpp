#include "lib/base/os/unix_socket.h"

#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "lib/base/error.h"

namespace beo {
namespace {

constexpr size_t most_passed = 4;
using ControlBuffer = std::array<char, CMSG_SPACE(most_passed * sizeof(int))>;

// Calls bind or connect, through the folder's descriptor if the path is too long.
template <typename Call>
bool with_address(int socket, std::string path, Call call) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Fd folder;
  if (path.size() >= sizeof address.sun_path) {
    const size_t slash = path.rfind('/');
    folder.reset(open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC));
    if (!folder) return false;
    path = "/proc/self/fd/" + std::to_string(folder.get()) + path.substr(slash);
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

ucred peer_of(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace

Fd listen_unix(const std::string& path, int type) {
  Fd listener(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  unlink(path.c_str());
  if (!listener || !with_address(listener.get(), path, bind) ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen on " + path);
  }
  return listener;
}

Fd connect_unix(const std::string& path, int type) {
  Fd connection(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (!connection || !with_address(connection.get(), path, connect)) return {};
  return connection;
}

SocketPair socket_pair(const std::string& failure, int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno(failure);
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd accept_owner(int listener) {
  Fd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection || !peer_is_owner(connection.get())) return {};
  return connection;
}

uid_t peer_user(int socket) { return peer_of(socket).uid; }

bool peer_is_owner(int socket) { return peer_user(socket) == geteuid(); }

pid_t peer_process(int socket) { return peer_of(socket).pid; }

bool send_packet(int socket, std::string_view data, const std::vector<int>& passed) {
  if (passed.size() > most_passed) return false;
  iovec body{const_cast<char*>(data.data()), data.size()};
  msghdr message{.msg_iov = &body, .msg_iovlen = 1};
  alignas(cmsghdr) ControlBuffer control{};
  if (const size_t bytes = passed.size() * sizeof(int); bytes != 0) {
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(bytes);
    auto* const header = reinterpret_cast<cmsghdr*>(control.data());
    header->cmsg_len = CMSG_LEN(bytes);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), passed.data(), bytes);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL) == static_cast<ssize_t>(data.size());
}

Packet receive_packet(int socket) {
  Packet packet;
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size <= 0) return packet;
  packet.data.resize(size);
  iovec body{packet.data.data(), packet.data.size()};
  alignas(cmsghdr) ControlBuffer control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != size) return {};
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    std::vector<int> passed((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(passed.data(), CMSG_DATA(header), passed.size() * sizeof(int));
    for (const int fd : passed) packet.passed.emplace_back(fd);
  }
  return packet;
}

}  // namespace beo

#include "daemon/step/pmi/pmi1_service.h"

#include <sys/socket.h>
#include <array>
#include <cerrno>
#include <cstring>

#include "lib/base/error.h"
#include "lib/base/os/unix_socket.h"
#include "lib/pmi/limits.h"

namespace beo::step {

// All of a rank's processes share the socket. The kernel tells which of them has written.
Fd Pmi1Service::open(uint32_t rank) {
  auto [ours, theirs] = socket_pair("cannot create a socket on {host}");
  const int on = 1;
  setsockopt(ours.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  connections_[rank].socket = std::move(ours);
  return std::move(theirs);
}

void Pmi1Service::arm(Poller& poller) {
  for (auto& [rank, connection] : connections_) {
    if (members_.find(rank)->rank.mpi().is_due_to_be_killed(Clock::now())) continue;
    const short events = connection.unsent.empty() ? POLLIN : POLLIN | POLLOUT;
    poller.on(connection.socket.get(), events, [this, rank = rank] {
      send_unsent(connections_.at(rank));
      receive(rank);
    });
  }
}

// False if there is no more to read for now.
bool Pmi1Service::receive(uint32_t rank) {
  Connection& connection = connections_.at(rank);
  std::array<char, 16384> block;
  iovec body{block.data(), block.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t count = recvmsg(connection.socket.get(), &message, MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) connection.socket.reset();
  if (count <= 0) return false;
  ucred writer{};
  if (const cmsghdr* const header = CMSG_FIRSTHDR(&message))
    std::memcpy(&writer, CMSG_DATA(header), sizeof writer);
  writer_ = writer.pid;

  const Member& member = *members_.find(rank);
  MpiProgress& mpi = member.rank.mpi();
  connection.reader.feed({block.data(), static_cast<size_t>(count)});
  try {
    // The message of an abort may run over several lines, which are no commands.
    while (!mpi.is_due_to_be_killed(Clock::now())) {
      const auto command = connection.reader.next();
      if (!command) return true;
      server_.serve(member.world, member.rank_in_world, *command);
      if (connection.unsent.size() > pmi::largest_command)
        throw Error("keeps sending PMI requests without reading the answers");
    }
  } catch (const Error& error) {
    mpi.on_protocol_error(error.what());
  }
  return false;
}

void Pmi1Service::send_unsent(Connection& connection) {
  std::string& unsent = connection.unsent;
  if (unsent.empty()) return;
  const ssize_t count =
      send(connection.socket.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) unsent.erase(0, count);
  if (count < 0 && errno != EAGAIN) unsent.clear();
}

// What the rank has left running cannot keep this busy: it may write no more.
void Pmi1Service::close(uint32_t rank) {
  shutdown(connections_.at(rank).socket.get(), SHUT_RD);
  while (receive(rank)) continue;
  connections_.erase(rank);
  server_.forget(rank);
}

void Pmi1Service::reply(uint32_t rank, const std::string& line) {
  const auto found = connections_.find(rank);
  if (found == connections_.end()) return;
  found->second.unsent += line + "\n";
  send_unsent(found->second);
}

uint32_t Pmi1Service::on_init(uint32_t rank) {
  return members_.on_init(*members_.find(rank), writer_, false);
}

void Pmi1Service::on_finalize(uint32_t rank) { members_.find(rank)->rank.mpi().on_finalize(); }

void Pmi1Service::on_abort(uint32_t rank, int code, bool by_library) {
  members_.find(rank)->rank.mpi().on_abort(code, by_library);
}

}  // namespace beo::step

#include "daemon/step/pmi/pmix_port.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <filesystem>

#include "daemon/step/process/descendants.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

// How /proc/PID/fd names the other end of a connection, if that is a socket of this user's.
std::optional<std::string> own_socket_at(const sockaddr_in& peer, uint16_t port) {
  const std::string ends = fmt::format(" {:08X}:{:04X} {:08X}:{:04X} 01 ", peer.sin_addr.s_addr,
                                       ntohs(peer.sin_port), htonl(INADDR_LOOPBACK), port);
  // The kernel may skip a line while other connections come and go.
  for (int tries = 0; tries < 3; ++tries) {
    const std::string table = try_read_file("/proc/net/tcp").value_or("");
    const size_t at = table.find(ends);
    if (at == std::string::npos) continue;
    const std::string line = first_line(std::string_view(table).substr(at));
    const auto columns = split_words(line);
    constexpr size_t uid = 6;
    constexpr size_t inode = 8;
    if (columns.size() <= inode || parse_integer(columns[uid]) != geteuid()) break;
    return fmt::format("socket:[{}]", columns[inode]);
  }
  return std::nullopt;
}

// A process with file capabilities hides its descriptors, and is believed if no other has it.
pid_t holder_of(const std::string& socket, pid_t rank) {
  pid_t hidden = 0;
  for (const pid_t pid : family_of(rank)) {
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), failure), end;
         entry != end; entry.increment(failure)) {
      std::error_code closed;
      if (std::filesystem::read_symlink(*entry, closed) == socket) return pid;
    }
    if (failure == std::errc::permission_denied) hidden = pid;
  }
  return hidden;
}

}  // namespace

PmixPort::PmixPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_.get(), generic, size) != 0 || getsockname(socket_.get(), generic, &size) != 0)
    throw_errno("cannot reserve a loopback port for PMIx on {host}");
  number_ = ntohs(address.sin_port);
}

void PmixPort::listen() {
  if (!std::exchange(listens_, true) && ::listen(socket_.get(), SOMAXCONN) != 0)
    throw_errno("cannot listen for PMIx on {host}");
}

std::optional<PmixPort::Client> PmixPort::accept(pid_t rank) const {
  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  Fd connection(accept4(socket_.get(), reinterpret_cast<sockaddr*>(&peer), &size, SOCK_CLOEXEC));
  const auto socket = connection ? own_socket_at(peer, number_) : std::nullopt;
  const pid_t pid = socket ? holder_of(*socket, rank) : 0;
  if (pid == 0) return std::nullopt;
  // libpmix writes a header and then its body, which would otherwise wait 40 ms.
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return Client{std::move(connection), pid};
}

}  // namespace beo::step

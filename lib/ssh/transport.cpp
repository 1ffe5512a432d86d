#include "lib/ssh/transport.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/text.h"

namespace beo {
namespace {

struct Lookup {
  int status = EAI_AGAIN;
  std::shared_ptr<addrinfo> list;
};

// getaddrinfo takes no deadline, so it gets a thread that can be left behind.
Lookup look_up(const std::string& host, int port, Time deadline) {
  std::packaged_task<Lookup()> task([host, port] {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &list);
    if (status != 0) return Lookup{status};
    return Lookup{0, {list, freeaddrinfo}};
  });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result.wait_until(deadline) == std::future_status::ready ? result.get() : Lookup{};
}

// Zero or an errno.
int connect_by(const Fd& socket, const addrinfo& peer, Time deadline) {
  if (connect(socket.get(), peer.ai_addr, peer.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  pollfd writable{socket.get(), POLLOUT, 0};
  while (writable.revents == 0) {
    const auto left = std::chrono::ceil<Millis>(deadline - Clock::now()).count();
    if (left <= 0) return ETIMEDOUT;
    poll(&writable, 1, static_cast<int>(left));
  }
  int result = 0;
  socklen_t size = sizeof result;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &result, &size);
  return result;
}

std::string address_of(const addrinfo& peer) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(peer.ai_addr, peer.ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// The words may stand inside the command's own quotes, where no quoting of ours would hold.
std::string plain_word(const std::string& word) {
  if (shell_quote(word) != word || word.starts_with('-')) {
    throw SshError({SshFailure::bad_target, "'" + printable(word) + "' cannot go into a command"});
  }
  return word;
}

}  // namespace

std::variant<Dialled, SshTrouble> dial(const std::string& host, int port, Time deadline) {
  const Lookup lookup = look_up(host, port, deadline);
  if (lookup.status != 0) {
    return SshTrouble{SshFailure::no_such_name,
                      lookup.status == EAI_AGAIN ? "no name server answers" : ""};
  }
  std::vector<const addrinfo*> peers;
  for (const addrinfo* peer = lookup.list.get(); peer != nullptr; peer = peer->ai_next) {
    peers.push_back(peer);
  }
  std::ranges::stable_partition(peers, [](auto* peer) { return peer->ai_family == AF_INET; });

  int first_failure = 0;
  auto untried = std::ssize(peers);
  for (const addrinfo* peer : peers) {
    const Time share = Clock::now() + (deadline - Clock::now()) / untried--;
    Fd stream(socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int failure = stream ? connect_by(stream, *peer, share) : errno;
    if (failure == 0) {
      const int on = 1;
      setsockopt(stream.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      return Dialled{std::move(stream), address_of(*peer)};
    }
    if (first_failure == 0) first_failure = failure;
  }
  const SshFailure kind = connect_failure(first_failure);
  return SshTrouble{kind, kind == SshFailure::no_route ? errno_text(first_failure)
                                                       : "port " + std::to_string(port)};
}

std::string expand_proxy_command(std::string_view command, const std::string& alias,
                                 const std::string& host, int port, const std::string& user) {
  std::string expanded;
  for (size_t at = 0; at < command.size(); ++at) {
    if (command[at] != '%' || at + 1 == command.size()) {
      expanded += command[at];
      continue;
    }
    switch (const char token = command[++at]) {
      case 'h':
        expanded += plain_word(host);
        break;
      case 'n':
        expanded += plain_word(alias);
        break;
      case 'p':
        expanded += std::to_string(port);
        break;
      case 'r':
        expanded += plain_word(user);
        break;
      case '%':
        expanded += '%';
        break;
      default:
        throw SshError({SshFailure::bad_target, std::string("ProxyCommand has %") + token});
    }
  }
  return expanded;
}

Proxy::Proxy(const std::string& command) : stderr_(memfd_create("proxy", MFD_CLOEXEC)) {
  auto [ours, theirs] = socket_pair("cannot start the proxy command");
  socket_ = std::move(ours);
  Spawn request{.program = "/bin/sh",
                .argv = {"sh", "-c", command},
                .environment = {"SSH_ASKPASS_REQUIRE=never"},
                .descriptors = {theirs.get(), theirs.get(), stderr_.get()}};
  for (char** entry = environ; *entry != nullptr; ++entry) request.environment.emplace_back(*entry);
  pid_ = spawn(request);
}

Proxy::~Proxy() {
  kill(-pid_, SIGKILL);
  wait_for(pid_);
}

std::string Proxy::complaint() const {
  std::array<char, 400> text{};
  const ssize_t count = pread(stderr_.get(), text.data(), text.size(), 0);
  return printable(trim({text.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}));
}

}  // namespace beo

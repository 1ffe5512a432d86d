#include "lib/install/reach.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "lib/base/clock.h"
#include "lib/base/ipv4.h"
#include "lib/base/os/fd.h"

namespace beo {
namespace {

// Longer than the three seconds after which ARP gives up.
constexpr Millis patience{5000};
constexpr int head_start_millis = 250;

struct Attempt {
  std::string address;
  Fd socket;
  int result = EINPROGRESS;
};

Attempt begin_attempt(const std::string& address, uint32_t port) {
  Attempt attempt{address, Fd(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))};
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1) {
    attempt.result = EINVAL;
  } else {
    const auto* const target = reinterpret_cast<const sockaddr*>(&peer);
    attempt.result = connect(attempt.socket.get(), target, sizeof peer) == 0 ? 0 : errno;
  }
  return attempt;
}

bool is_pending(const Attempt& attempt) { return attempt.result == EINPROGRESS; }

void await_results(std::vector<Attempt>& attempts) {
  std::vector<pollfd> sockets;
  sockets.reserve(attempts.size());
  for (const auto& attempt : attempts) {
    sockets.push_back({is_pending(attempt) ? attempt.socket.get() : -1, POLLOUT, 0});
  }
  poll(sockets.data(), sockets.size(), head_start_millis);
  for (size_t index = 0; index < sockets.size(); ++index) {
    if (sockets[index].revents == 0) continue;
    socklen_t size = sizeof(int);
    getsockopt(sockets[index].fd, SOL_SOCKET, SO_ERROR, &attempts[index].result, &size);
  }
}

// docker0 has one address on every machine, and here it does not lead to the head.
std::vector<std::string> without_own(const std::vector<std::string>& addresses) {
  std::vector<std::string> others = addresses;
  for (const auto& interface : local_interfaces()) std::erase(others, interface.address);
  return others.empty() ? addresses : others;
}

}  // namespace

std::string reach_controller(const std::vector<std::string>& addresses, uint32_t port) {
  const auto candidates = without_own(addresses);
  if (candidates.empty()) {
    throw Error("the head has no IPv4 address that a node could connect to",
                "connect the head to the nodes' network");
  }
  std::vector<Attempt> attempts;
  Time deadline;
  for (;;) {
    if (attempts.size() < candidates.size()) {
      attempts.push_back(begin_attempt(candidates[attempts.size()], port));
      deadline = Clock::now() + patience;
    } else if (std::ranges::none_of(attempts, is_pending) || Clock::now() > deadline) {
      const Attempt& first = attempts.front();
      throw unreachable_controller(first.address, port,
                                   is_pending(first) ? ETIMEDOUT : first.result);
    }
    if (std::ranges::any_of(attempts, is_pending)) await_results(attempts);
    const auto winner = std::ranges::find(attempts, 0, &Attempt::result);
    if (winner != attempts.end()) return winner->address;
  }
}

Error unreachable_controller(const std::string& address, uint32_t port, int number) {
  const std::string cause = fmt::format("cannot reach the controller at {}:{}: ", address, port);
  const std::string open_port = fmt::format(
      "on the head: sudo ufw allow {0}/tcp, or sudo firewall-cmd --permanent --add-port={0}/tcp "
      "&& sudo firewall-cmd --reload",
      port);
  switch (number) {
    case ETIMEDOUT:
      return Error(cause + "no answer\nSSH works, so a firewall probably drops that port",
                   open_port);
    case ECONNREFUSED:
      return Error(cause + "refused\na firewall rejects that port, or the controller has stopped",
                   open_port);
    case EHOSTUNREACH:  // also what firewalld's rejection looks like
      return Error(cause + "no route to host\na firewall rejects that port, or no route leads back",
                   open_port);
    default:
      return Error(cause + errno_text(number) + "\nthe node needs a route to the head",
                   "ssh {host} ip route get " + address);
  }
}

void prefer_address(wire::Enrolment& enrolment, const std::string& address) {
  auto& addresses = *enrolment.mutable_controller_addresses();
  const auto found = std::find(addresses.begin(), addresses.end(), address);
  if (found != addresses.end()) std::rotate(addresses.begin(), found, found + 1);
}

}  // namespace beo

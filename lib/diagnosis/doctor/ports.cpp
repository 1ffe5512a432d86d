#include "lib/diagnosis/doctor/ports.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <thread>

#include "lib/base/ipv4.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/poller.h"
#include "lib/base/random.h"

namespace beo::doctor {
namespace {

// More than a jumbo frame, so that the largest packets are tried too.
constexpr size_t payload_bytes = 12 << 10;
// A lost SYN is sent again after a second.
constexpr Millis time_to_connect{2200};

sockaddr_in endpoint(const std::string& address, uint32_t port) {
  sockaddr_in at{.sin_family = AF_INET, .sin_port = htons(port)};
  inet_pton(AF_INET, address.c_str(), &at.sin_addr);
  return at;
}

// Closing in order would keep the port from MPI for a minute, in TIME_WAIT.
void close_by_reset(const Fd& socket) {
  const linger at_once{1, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

// The caller closes first.
void serve(const Fd& listener, const std::string& greeting) {
  std::string payload = greeting;
  payload.resize(payload_bytes);
  for (std::list<Fd> peers;;) {
    const Fd& peer =
        peers.emplace_back(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!peer && errno != ECONNABORTED && errno != EINTR) return;
    close_by_reset(peer);
    send(peer.get(), payload.data(), payload.size(), MSG_NOSIGNAL);
  }
}

bool listen_at(uint32_t port, wire::Listening& listening) {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // So that one send takes the whole payload.
  const int room = 4 * payload_bytes;
  setsockopt(listener.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  sockaddr_in at = endpoint(listening.address(), port);
  socklen_t size = sizeof at;
  auto* const name = reinterpret_cast<sockaddr*>(&at);
  if (bind(listener.get(), name, size) != 0 || listen(listener.get(), SOMAXCONN) != 0) return false;
  getsockname(listener.get(), name, &size);
  listening.add_ports(ntohs(at.sin_port));
  std::thread([listener = std::move(listener), greeting = listening.greeting()] {
    serve(listener, greeting);
  }).detach();
  return true;
}

class Call {
 public:
  Call(const wire::Listening& peer, int index, uint32_t port)
      : index(index),
        port(port),
        greeting_(peer.greeting()),
        socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    close_by_reset(socket_);
    const sockaddr_in at = endpoint(peer.address(), port);
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&at), sizeof at) != 0 &&
        errno != EINPROGRESS)
      fail(errno);
  }

  void arm(Poller& poller) {
    poller.on(socket_.get(), reach == wire::SILENT ? POLLOUT : POLLIN, [this] { advance(); });
  }

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

  int index;
  uint32_t port;
  wire::Reach reach = wire::SILENT;  // so far

 private:
  void advance() {
    std::array<char, payload_bytes> block;
    const ssize_t count = read(socket_.get(), block.data(), block.size());
    if (count < 0 && errno != EAGAIN) return fail(errno);
    reach = wire::STALLED;
    if (count > 0) received_.append(block.data(), count);
    const bool is_ours = received_.starts_with(greeting_) || greeting_.starts_with(received_);
    if (is_ours && count != 0 && received_.size() < payload_bytes) return;
    end(is_ours && received_.size() >= payload_bytes ? wire::REACHED : wire::STRANGER);
  }

  void fail(int number) {
    end(number == ECONNREFUSED || number == ECONNRESET ? wire::REFUSED : wire::NO_ROUTE);
  }

  void end(wire::Reach result) {
    reach = result;
    socket_.reset();
  }

  std::string greeting_;
  Fd socket_;
  std::string received_;
};

}  // namespace

wire::Listening start_listening(const wire::Listen& request) {
  wire::Listening listening;
  const auto chosen = interface_in(request.subnet());
  if (!chosen) return listening;
  listening.set_address(chosen->address);
  listening.set_greeting(random_hex());
  uint32_t low = request.ports().low();
  uint32_t high = request.ports().high();
  while (low <= high && !listen_at(low, listening)) ++low;
  while (high > low && !listen_at(high, listening)) --high;
  return listening;
}

wire::Dialled dial(const wire::Dial& request) {
  wire::Dialled dialled;
  std::list<Call> calls;
  for (int i = 0; i < request.peers_size(); ++i) {
    for (const uint32_t port : request.peers(i).ports())
      calls.emplace_back(request.peers(i), i, port);
    dialled.add_reaches(wire::REACHED);
    dialled.add_ports(0);
  }
  const Time deadline = Clock::now() + time_to_connect;
  while (Clock::now() < deadline && std::ranges::any_of(calls, &Call::is_open)) {
    Poller poller;
    for (Call& call : calls) call.arm(poller);
    poller.wake_at(deadline);
    poller.wait();
  }
  for (const Call& call : calls) {
    if (call.reach == wire::REACHED || dialled.reaches(call.index) != wire::REACHED) continue;
    dialled.set_reaches(call.index, call.reach);
    dialled.set_ports(call.index, call.port);
  }
  return dialled;
}

}  // namespace beo::doctor

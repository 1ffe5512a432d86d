// The agents' connections, from their handshake on.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "lib/net/tcp.h"
#include "lib/net/tls.h"
#include "lib/wire/link.pb.h"

namespace beo::controller {

// Connections that have not yet proved a key. When there are too many, the address that has the
// most loses its oldest, so that a flood from one machine cannot keep another's agent out.
class PendingHandshakes {
 public:
  explicit PendingHandshakes(size_t most) : most_(most) {}

  // Returns the socket that must make room, which is no longer counted.
  [[nodiscard]] std::optional<int> add(const std::string& address, int socket);
  void remove(const std::string& address, int socket);

 private:
  size_t most_;
  size_t count_ = 0;
  std::map<std::string, std::deque<int>> by_address_;
};

// The port that agents call, and the one link of each node.
class Links {
 public:
  struct Handlers {
    net::KeyLookup key_of;
    // The first message of a link is a Hello; it replaces any earlier link of that node.
    std::function<void(const std::string& node, wire::FromAgent&, const std::string& head_address)>
        on_message;
    std::function<void(const std::string& node, const std::string& why)> on_closed;
  };

  Links(net::Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

  // On loopback alone unless `outside`. False, with errno, if the port is taken.
  [[nodiscard]] bool listen(int port, bool outside);
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const std::string& address() const { return address_; }

  void send(const std::string& node, const wire::ToAgent& order);
  void close(const std::string& node) { links_.erase(node); }
  [[nodiscard]] bool has(const std::string& node) const { return links_.contains(node); }
  [[nodiscard]] bool empty() const { return links_.empty(); }

 private:
  static constexpr size_t most_handshakes = 512;

  void accept(Fd socket);
  void adopt(net::TlsLink link);

  net::Loop& loop_;
  Handlers handlers_;
  std::optional<net::Acceptor> acceptor_;
  int port_ = 0;
  std::string address_;
  PendingHandshakes handshakes_{most_handshakes};
  std::unordered_map<std::string, std::unique_ptr<net::Channel>> links_;
};

}  // namespace beo::controller

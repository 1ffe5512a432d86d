#include "daemon/controller/nodes/links.h"

#include <sys/socket.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/wire/frame.h"

namespace beo::controller {

std::optional<int> PendingHandshakes::add(const std::string& address, int socket) {
  std::optional<int> ousted;
  if (count_ >= most_) {
    const auto crowded =
        std::ranges::max_element(by_address_, {}, [](const auto& it) { return it.second.size(); });
    ousted = crowded->second.front();
    remove(std::string(crowded->first), *ousted);
  }
  by_address_[address].push_back(socket);
  ++count_;
  return ousted;
}

void PendingHandshakes::remove(const std::string& address, int socket) {
  const auto found = by_address_.find(address);
  if (found == by_address_.end()) return;
  count_ -= std::erase(found->second, socket);
  if (found->second.empty()) by_address_.erase(found);
}

bool Links::listen(int port, bool outside) {
  const std::string address = outside ? "0.0.0.0" : "127.0.0.1";
  if (acceptor_ && port == port_ && address == address_) return true;
  acceptor_.reset();
  Fd listener = net::listen_tcp(address, port);
  if (!listener) return false;
  port_ = port;
  address_ = address;
  acceptor_.emplace(loop_, std::move(listener), [this](Fd socket) { accept(std::move(socket)); });
  return true;
}

void Links::accept(Fd socket) {
  const int number = socket.get();
  const std::string address = net::peer_address(number);
  if (const auto ousted = handshakes_.add(address, number)) shutdown(*ousted, SHUT_RDWR);
  net::accept_tls(loop_, std::move(socket), handlers_.key_of,
                  [this, address, number](net::TlsLink link) {
                    handshakes_.remove(address, number);
                    // The key may have been revoked during the handshake.
                    if (link.channel && handlers_.key_of(link.identity) == link.key)
                      adopt(std::move(link));
                  });
}

void Links::adopt(net::TlsLink link) {
  const std::string node = link.identity;
  if (const auto older = links_.find(node); older != links_.end()) {
    // An agent closes its link before it dials again. If anyone hears this, it is a second agent,
    // and the two would take the link from each other for ever.
    wire::ToAgent order;
    order.mutable_shutdown()->set_replaced(true);
    net::say_and_close(loop_, std::move(older->second), order);
    links_.erase(older);
    handlers_.on_closed(node, "it connected again");
  }
  const auto receive = [this, node, head_address = link.local_address,
                        greeted = false](std::string_view frame) mutable {
    auto message = wire::parse<wire::FromAgent>(frame);
    if (!message || message->has_hello() == std::exchange(greeted, true)) {
      throw Error("its agent sent a message that makes no sense");
    }
    handlers_.on_message(node, *message, head_address);
  };
  const auto closed = [this, node](const std::string& why) {
    links_.erase(node);
    handlers_.on_closed(node, why);
  };
  (links_[node] = std::move(link.channel))->start({receive, closed});
}

void Links::send(const std::string& node, const wire::ToAgent& order) {
  if (const auto link = links_.find(node); link != links_.end()) {
    link->second->send(order);
  }
}

}  // namespace beo::controller

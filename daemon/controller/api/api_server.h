// The unix socket: it lets the owner's clients in, and reads their requests.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "daemon/controller/api/client.h"
#include "lib/base/error.h"
#include "lib/net/tcp.h"

namespace beo::controller {

[[nodiscard]] Error other_version();

class ApiServer {
 public:
  struct Handlers {
    std::function<void(Client&, const wire::Request&)> on_request;
    std::function<void(Client&)> on_drained;
    std::function<void(Client&)> on_closed;
  };

  ApiServer(net::Loop& loop, std::string socket, Handlers handlers);

  // Makes the socket anew.
  void listen();
  [[nodiscard]] bool has_clients() const { return !clients_.empty(); }

 private:
  void accept(Fd socket);

  net::Loop& loop_;
  Handlers handlers_;
  std::set<std::shared_ptr<Client>> clients_;
  std::string socket_;
  std::optional<net::Acceptor> acceptor_;
};

}  // namespace beo::controller

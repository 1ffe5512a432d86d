// The unix socket: it lets the owner's clients in, and reads their requests.
#pragma once

#include <memory>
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

  ApiServer(net::Loop& loop, const std::string& socket, Handlers handlers);

 private:
  void accept(Fd socket);

  net::Loop& loop_;
  Handlers handlers_;
  std::set<std::shared_ptr<Client>> clients_;
  net::Acceptor acceptor_;
};

}  // namespace beo::controller

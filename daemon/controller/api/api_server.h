#pragma once

#include <memory>
#include <set>

#include "daemon/controller/api/client.h"
#include "daemon/controller/cluster.h"
#include "lib/net/acceptor.h"

namespace beo::controller {

// The unix socket: lets the owner's clients in, and hands each request to its handler.
class ApiServer {
 public:
  explicit ApiServer(Cluster& cluster);

 private:
  void accept(Fd socket);
  void receive(Client& client, std::string_view frame);
  void serve(Client& client, const wire::Request& request);

  Cluster& cluster_;
  std::set<std::shared_ptr<Client>> clients_;
  net::Acceptor acceptor_;
};

}  // namespace beo::controller

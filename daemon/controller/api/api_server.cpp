#include "daemon/controller/api/api_server.h"

#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/version.h"

namespace beo::controller {

Error other_version() {
  return Error(
      fmt::format("the running controller, version {}, does not understand this beoctl", version()),
      "beoctl node upgrade; or end the process `beod controller`, which no job minds");
}

ApiServer::ApiServer(net::Loop& loop, std::string socket, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)), socket_(std::move(socket)) {
  listen();
}

void ApiServer::listen() {
  acceptor_.emplace(loop_, listen_unix(socket_),
                    [this](Fd accepted) { accept(std::move(accepted)); });
}

void ApiServer::accept(Fd socket) {
  const uid_t uid = peer_user(socket.get());
  const Caller caller{uid, uid == geteuid()};
  if (!caller.is_administrator) return log("refused a client of another user");
  Client& client = **clients_.insert(std::make_shared<Client>()).first;
  client.caller = caller;
  client.channel = net::unix_channel(loop_, std::move(socket));
  const auto received = [this, &client](std::string_view frame) {
    client.answer([&] {
      const auto request = wire::parse<wire::Request>(frame);
      if (!request || request->protocol() != wire::protocol_version) throw other_version();
      handlers_.on_request(client, *request);
    });
  };
  const auto closed = [this, &client](const std::string&) {
    handlers_.on_closed(client);
    clients_.erase(client.shared_from_this());
  };
  client.channel->start({received, closed, [this, &client] { handlers_.on_drained(client); }});
}

}  // namespace beo::controller

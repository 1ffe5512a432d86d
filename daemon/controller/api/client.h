#pragma once

#include <memory>

#include "lib/net/channel.h"
#include "lib/wire/control.pb.h"

namespace beo::controller {

// A connection from beoctl. What answers later holds a weak pointer, as the client may leave.
struct Client : std::enable_shared_from_this<Client> {
  std::unique_ptr<net::Channel> channel;
  uint64_t watched_job = 0;

  void send(const wire::Reply& reply) const { channel->send(reply.SerializeAsString()); }
};

}  // namespace beo::controller

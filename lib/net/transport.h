// What lies between a channel's frames and its socket. Private to this folder.
#pragma once

#include <memory>
#include <string>

#include "lib/net/channel.h"

namespace beo::net {

class Transport {
 public:
  virtual ~Transport() = default;

  // Reads what has arrived. True if more can be had without waiting. Throws at the end.
  virtual bool receive(int socket, wire::FrameReader& reader) = 0;

  // The frames as they are to be sent. Throws if it cannot.
  [[nodiscard]] virtual std::string encode(std::string frames) = 0;
};

[[nodiscard]] std::unique_ptr<Channel> socket_channel(Loop& loop, Fd socket,
                                                      std::unique_ptr<Transport> transport);

}  // namespace beo::net

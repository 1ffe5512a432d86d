// TLS 1.3 with a pre-shared key for each node. There are no certificates, so no clocks, names or
// authorities are involved, and a finished handshake proves the key to both sides.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lib/base/os/fd.h"
#include "lib/net/channel.h"

namespace beo::net {

inline constexpr size_t key_bytes = 32;

struct TlsLink {
  std::unique_ptr<Channel> channel;  // null on failure
  std::string failure;
  std::string identity;
  std::string key;
  std::string local_address;
  std::string peer_address;
};

using LinkHandler = std::function<void(TlsLink)>;
using KeyLookup = std::function<std::optional<std::string>(const std::string& identity)>;

// Each calls `done` once, later, and within a few seconds.
void accept_tls(Loop& loop, Fd socket, KeyLookup keys, LinkHandler done);
void connect_tls(Loop& loop, const std::string& address, int port, const std::string& identity,
                 const std::string& key, LinkHandler done);

}  // namespace beo::net

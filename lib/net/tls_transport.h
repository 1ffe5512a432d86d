// Private to this folder.
#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "lib/net/transport.h"

namespace beo::net {

using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

// Why an SSL call has just failed, given what SSL_get_error made of it.
[[nodiscard]] std::string tls_failure(int kind);

// For a session on a non-blocking socket, after its handshake.
[[nodiscard]] std::unique_ptr<Transport> tls_transport(Ssl session);

}  // namespace beo::net

#include "lib/net/tls.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <cstring>

#include "lib/net/stream_channel.h"

namespace beo::net {
namespace {

using asio::ip::tcp;
using TlsStream = asio::ssl::stream<tcp::socket>;

constexpr Millis connect_deadline{2500};
constexpr Millis handshake_deadline{10'000};
// An agent writes every second, so this is how soon it notices a cut cable.
constexpr int unacknowledged_ms = 5000;

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

struct Handshake : std::enable_shared_from_this<Handshake> {
  Handshake(Loop& loop, Fd socket, LinkHandler handler);

  void fail_after(Millis delay) {
    deadline.start(delay, [this] { finish("no answer"); });
  }

  void shake(TlsStream::handshake_type side) {
    fail_after(handshake_deadline);
    stream->async_handshake(side, [self = shared_from_this()](std::error_code failure) {
      if (failure) return self->finish("the key was not accepted (" + failure.message() + ")");
      // A peer with a certificate and no key completes a handshake too.
      const bool by_key = SSL_session_reused(self->stream->native_handle()) == 1;
      self->finish(by_key ? "" : "the peer does not have the key");
    });
  }

  void finish(const std::string& failure) {
    if (!done) return;
    deadline.cancel();
    auto& socket = stream->next_layer();
    std::error_code ignored;
    link.failure = failure;
    link.local_address = socket.local_endpoint(ignored).address().to_string();
    link.peer_address = socket.remote_endpoint(ignored).address().to_string();
    if (failure.empty()) {
      link.channel = std::make_unique<StreamChannel<TlsStream, 16384>>(stream);
    } else {
      socket.close(ignored);
    }
    std::exchange(done, nullptr)(std::move(link));
  }

  std::shared_ptr<TlsStream> stream;
  Timer deadline;
  LinkHandler done;
  KeyLookup keys;
  TlsLink link;
};

// Asio uses OpenSSL's ordinary application slot itself.
int handshake_slot() {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

Handshake& handshake_of(SSL* ssl) {
  return *static_cast<Handshake*>(SSL_get_ex_data(ssl, handshake_slot()));
}

unsigned copy_key(const std::string& key, unsigned char* out, unsigned room) {
  if (key.size() > room) return 0;
  key.copy(reinterpret_cast<char*>(out), key.size());
  return key.size();
}

unsigned find_key(SSL* ssl, const char* identity, unsigned char* out, unsigned room) {
  Handshake& handshake = handshake_of(ssl);
  const auto key = handshake.keys(identity);
  if (!key) return 0;
  handshake.link.identity = identity;
  handshake.link.key = *key;
  return copy_key(*key, out, room);
}

unsigned offer_key(SSL* ssl, const char* /*hint*/, char* identity, unsigned identity_room,
                   unsigned char* out, unsigned room) {
  const TlsLink& link = handshake_of(ssl).link;
  if (link.identity.size() >= identity_room) return 0;
  std::memcpy(identity, link.identity.c_str(), link.identity.size() + 1);
  return copy_key(link.key, out, room);
}

asio::ssl::context& tls_context() {
  static asio::ssl::context context = [] {
    asio::ssl::context made(asio::ssl::context::tlsv13);
    SSL_CTX* const native = made.native_handle();
    SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256");  // these callbacks imply SHA-256
    SSL_CTX_set_psk_server_callback(native, find_key);
    SSL_CTX_set_psk_client_callback(native, offer_key);
    // A resumed session would get in without the key being looked up, also after `node rm`.
    SSL_CTX_set_num_tickets(native, 0);
    SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
    return made;
  }();
  return context;
}

Handshake::Handshake(Loop& loop, Fd socket, LinkHandler handler)
    : stream(std::make_shared<TlsStream>(loop.context(), tls_context())),
      deadline(loop),
      done(std::move(handler)) {
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  std::error_code reported_by_the_next_call;
  stream->next_layer().assign(tcp::v4(), socket.release(), reported_by_the_next_call);
  SSL_set_ex_data(stream->native_handle(), handshake_slot(), this);
}

Fd tcp_socket() { return Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

tcp::endpoint endpoint(const std::string& address, int port) {
  return {asio::ip::make_address_v4(address), static_cast<uint16_t>(port)};
}

Fd bound_socket(const std::string& address, int port) {
  Fd bound = tcp_socket();
  set_option(bound.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  const auto local = endpoint(address, port);
  return bind(bound.get(), local.data(), local.size()) == 0 ? std::move(bound) : Fd();
}

}  // namespace

Fd listen_tcp(const std::string& address, int port) {
  Fd listener = bound_socket(address, port);
  return listener && listen(listener.get(), SOMAXCONN) == 0 ? std::move(listener) : Fd();
}

bool is_port_free(int port) { return static_cast<bool>(bound_socket("0.0.0.0", port)); }

void accept_tls(Loop& loop, Fd socket, KeyLookup keys, LinkHandler done) {
  const auto handshake = std::make_shared<Handshake>(loop, std::move(socket), std::move(done));
  handshake->keys = std::move(keys);
  handshake->shake(TlsStream::server);
}

void connect_tls(Loop& loop, const std::string& address, int port, const std::string& identity,
                 const std::string& key, LinkHandler done) {
  Fd socket = tcp_socket();
  set_option(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, unacknowledged_ms);
  const auto handshake = std::make_shared<Handshake>(loop, std::move(socket), std::move(done));
  handshake->link.identity = identity;
  handshake->link.key = key;
  handshake->fail_after(connect_deadline);
  handshake->stream->next_layer().async_connect(endpoint(address, port),
                                                [handshake](std::error_code failure) {
                                                  if (failure)
                                                    return handshake->finish(failure.message());
                                                  if (handshake->done)
                                                    handshake->shake(TlsStream::client);
                                                });
}

}  // namespace beo::net

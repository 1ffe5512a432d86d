#include "lib/net/tls.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <cerrno>
#include <cstring>

#include "lib/base/error.h"
#include "lib/net/tcp.h"

namespace beo::net {
namespace {

// Why an SSL call has just failed, given what SSL_get_error made of it.
std::string tls_failure(int kind) {
  const int cause = errno;
  const unsigned long code = ERR_get_error();
  if (kind == SSL_ERROR_SYSCALL && cause != 0) return errno_text(cause);
  const char* const reason = ERR_reason_error_string(code);
  if (reason == nullptr || ERR_GET_REASON(code) == SSL_R_UNEXPECTED_EOF_WHILE_READING)
    return "the other side closed it";
  return reason;
}

// Private to this folder.
// Asio's TLS stream would make a system call for each record of 16 KB, and keep 100 KB of buffers
// for each link.
using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

constexpr int records_at_a_time = 16;

// Appends to the string that is its data.
BIO* new_appender(std::string& text) {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "string");
    BIO_meth_set_write(made, [](BIO* bio, const char* data, int size) {
      static_cast<std::string*>(BIO_get_data(bio))->append(data, size);
      return size;
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* const bio = BIO_new(method);
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, &text);
  BIO_set_init(bio, 1);
  return bio;
}

class Encrypted final : public Transport {
 public:
  explicit Encrypted(Ssl session) : session_(std::move(session)) {
    SSL_set0_wbio(session_.get(), new_appender(records_));
    SSL_set_read_ahead(session_.get(), 1);
    SSL_set_default_read_buffer_len(session_.get(),
                                    size_t{records_at_a_time} * SSL3_RT_MAX_PLAIN_LENGTH);
  }

  bool receive(int /*socket*/, wire::FrameReader& reader) override {
    if (!end_.empty()) throw Error(end_);
    ERR_clear_error();  // or SSL_get_error may report what some other call left
    for (int record = 0; record < records_at_a_time && !reader.has_frame(); ++record) {
      const std::span<char> room = reader.room();
      size_t count = 0;
      if (SSL_read_ex(session_.get(), room.data(), room.size(), &count) != 1) {
        const int kind = SSL_get_error(session_.get(), 0);
        if (kind == SSL_ERROR_WANT_READ) return false;
        end_ = tls_failure(kind);  // told after what came before it
        return true;
      }
      reader.filled(count);
      if (SSL_has_pending(session_.get()) == 0) return false;
    }
    return true;
  }

  std::string encode(std::string frames) override {
    if (!end_.empty()) return "";
    records_.reserve(records_.size() + frames.size() + frames.size() / 256 + 64);
    size_t count = 0;
    if (SSL_write_ex(session_.get(), frames.data(), frames.size(), &count) != 1)
      throw Error(tls_failure(SSL_get_error(session_.get(), 0)));
    return std::exchange(records_, {});
  }

 private:
  std::string records_;
  Ssl session_;
  std::string end_;
};

// For a session on a non-blocking socket, after its handshake.
std::unique_ptr<Transport> tls_transport(Ssl session) {
  return std::make_unique<Encrypted>(std::move(session));
}

using asio::ip::tcp;

constexpr Millis connect_deadline{2500};
constexpr Millis handshake_deadline{10'000};
// An agent writes every second, so this is how soon it notices a cut cable.
constexpr int unacknowledged_ms = 5000;

struct Handshake : std::enable_shared_from_this<Handshake> {
  Handshake(Loop& event_loop, Fd opened, LinkHandler handler);

  void fail_after(Millis delay) {
    deadline.start(delay, [this] { finish("no answer"); });
  }

  void begin(void (*take_side)(SSL*)) {
    if (!session) return loop.post([self = shared_from_this()] { self->finish("out of memory"); });
    fail_after(handshake_deadline);
    take_side(session.get());
    loop.post([self = shared_from_this()] { self->shake(); });
  }

  void shake() {
    if (!done) return;
    ERR_clear_error();
    const int kind = SSL_get_error(session.get(), SSL_do_handshake(session.get()));
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
      return socket.async_wait(
          kind == SSL_ERROR_WANT_READ ? tcp::socket::wait_read : tcp::socket::wait_write,
          [self = shared_from_this()](std::error_code) { self->shake(); });
    }
    if (kind != SSL_ERROR_NONE)
      return finish("the key was not accepted (" + tls_failure(kind) + ")");
    // A peer with a certificate and no key completes a handshake too.
    finish(SSL_session_reused(session.get()) == 1 ? "" : "the peer does not have the key");
  }

  void finish(const std::string& failure) {
    if (!done) return;
    deadline.cancel();
    std::error_code ignored;
    link.failure = failure;
    link.local_address = socket.local_endpoint(ignored).address().to_string();
    link.peer_address = socket.remote_endpoint(ignored).address().to_string();
    if (failure.empty()) {
      SSL_set_app_data(session.get(), nullptr);
      link.channel =
          socket_channel(loop, Fd(socket.release(ignored)), tls_transport(std::move(session)));
    } else {
      socket.close(ignored);
    }
    std::exchange(done, nullptr)(std::move(link));
  }

  Loop& loop;
  tcp::socket socket;
  Ssl session;
  Timer deadline;
  LinkHandler done;
  KeyLookup keys;
  TlsLink link;
};

Handshake& handshake_of(SSL* ssl) { return *static_cast<Handshake*>(SSL_get_app_data(ssl)); }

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

SSL_CTX* tls_context() {
  static SSL_CTX* const context = [] {
    SSL_CTX* const native = SSL_CTX_new(TLS_method());
    if (native == nullptr) throw Error("OpenSSL cannot start: " + tls_failure(SSL_ERROR_SSL));
    SSL_CTX_set_min_proto_version(native, TLS1_3_VERSION);
    SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256");  // these callbacks imply SHA-256
    SSL_CTX_set_psk_server_callback(native, find_key);
    SSL_CTX_set_psk_client_callback(native, offer_key);
    // A resumed session would get in without the key being looked up, also after `node rm`.
    SSL_CTX_set_num_tickets(native, 0);
    SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
    return native;
  }();
  return context;
}

Handshake::Handshake(Loop& event_loop, Fd opened, LinkHandler handler)
    : loop(event_loop),
      socket(loop.context()),
      session(SSL_new(tls_context()), SSL_free),
      deadline(loop),
      done(std::move(handler)) {
  set_option(opened.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_nonblocking(opened.get());
  if (session &&
      (SSL_set_fd(session.get(), opened.get()) != 1 || SSL_set_app_data(session.get(), this) != 1))
    session.reset();
  std::error_code reported_by_the_next_call;
  socket.assign(tcp::v4(), opened.release(), reported_by_the_next_call);
}

}  // namespace

void accept_tls(Loop& loop, Fd socket, KeyLookup keys, LinkHandler done) {
  const auto handshake = std::make_shared<Handshake>(loop, std::move(socket), std::move(done));
  handshake->keys = std::move(keys);
  handshake->begin(SSL_set_accept_state);
}

void connect_tls(Loop& loop, const std::string& address, int port, const std::string& identity,
                 const std::string& key, LinkHandler done) {
  Fd socket = tcp_socket();
  set_option(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, unacknowledged_ms);
  const auto handshake = std::make_shared<Handshake>(loop, std::move(socket), std::move(done));
  handshake->link.identity = identity;
  handshake->link.key = key;
  handshake->fail_after(connect_deadline);
  const tcp::endpoint peer(asio::ip::make_address_v4(address), port);
  handshake->socket.async_connect(peer, [handshake](std::error_code failure) {
    if (failure) return handshake->finish(failure.message());
    if (handshake->done) handshake->begin(SSL_set_connect_state);
  });
}

}  // namespace beo::net

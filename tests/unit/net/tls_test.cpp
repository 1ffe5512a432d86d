#include "lib/net/tls.h"
#include "lib/net/tcp.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <sys/socket.h>

#include <array>
#include <asio/io_context.hpp>
#include <csignal>
#include <thread>
#include "lib/wire/output.pb.h"

namespace beo::net {
namespace {

class Tls : public ::testing::Test {
 protected:
  void SetUp() override {
    signal(SIGPIPE, SIG_IGN);
    sockaddr_in address{};
    socklen_t size = sizeof address;
    ASSERT_EQ(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    port_ = ntohs(address.sin_port);
  }

  // Connects to a controller that knows node1, until both sides have their result.
  void meet(const std::string& identity, const std::string& key) {
    int pending = 2;
    const auto keep = [&](TlsLink& kept) {
      return [&](TlsLink link) {
        kept = std::move(link);
        if (--pending == 0) loop_.stop();
      };
    };
    const auto keys = [this](const std::string& name) {
      return name == "node1" ? std::optional(key_) : std::nullopt;
    };
    const Acceptor acceptor(loop_, std::move(listener_), [&](Fd socket) {
      accept_tls(loop_, std::move(socket), keys, keep(controller_));
    });
    connect_tls(loop_, "127.0.0.1", port_, identity, key, keep(agent_));
    loop_.run();
  }

  Loop loop_;
  Fd listener_ = listen_tcp("127.0.0.1", 0);
  int port_ = 0;
  std::string key_ = std::string(key_bytes, 'k');
  TlsLink controller_;
  TlsLink agent_;
};

TEST_F(Tls, TheKeyNamesTheNode) {
  meet("node1", key_);
  EXPECT_TRUE(agent_.channel && controller_.channel);
  EXPECT_EQ(controller_.identity, "node1");
}

TEST_F(Tls, AWrongKeyGetsNothing) {
  meet("node1", std::string(key_bytes, 'x'));
  EXPECT_FALSE(agent_.channel || controller_.channel);
}

TEST_F(Tls, AnotherNodesNameGetsNothing) {
  meet("node2", key_);
  EXPECT_FALSE(agent_.channel || controller_.channel);
}

TEST_F(Tls, BulkArrivesWholeInBothDirectionsAtOnce) {
  meet("node1", key_);
  ASSERT_TRUE(agent_.channel && controller_.channel);
  const std::vector<size_t> sizes = {0, 1, 16'380, 16'384, 5'000'000, 7, 262'144, 70'000, 3};
  const auto payload = [&](size_t i) {
    wire::Chunk chunk;
    chunk.set_data(std::string(sizes[i], static_cast<char>('a' + i)));
    return chunk;
  };
  std::array<size_t, 2> received{};
  for (const int side : {0, 1}) {
    Channel& channel = *(side == 0 ? agent_ : controller_).channel;
    const auto on_frame = [&, side](std::string_view frame) {
      EXPECT_TRUE(frame == payload(received[side]++).SerializeAsString());
      if (received[0] + received[1] == 2 * sizes.size()) loop_.stop();
    };
    channel.start({on_frame, [&](const std::string& why) {
                     ADD_FAILURE() << why;
                     loop_.stop();
                   }});
    for (size_t i = 0; i < sizes.size(); ++i) channel.send(payload(i));
  }
  loop_.context().restart();
  loop_.run();
  EXPECT_EQ(received, (std::array{sizes.size(), sizes.size()}));
}

// An ordinary TLS server, which completes the handshake with a certificate.
void serve_without_the_key(int listener) {
  EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  X509* const certificate = X509_new();
  X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 60);
  X509_set_pubkey(certificate, key);
  X509_sign(certificate, key, nullptr);
  SSL_CTX* const context = SSL_CTX_new(TLS_server_method());
  SSL* const session = SSL_new(context);
  SSL_use_certificate(session, certificate);
  SSL_use_PrivateKey(session, key);
  Fd socket;
  while (!socket) socket.reset(accept(listener, nullptr, nullptr));
  SSL_set_fd(session, socket.get());
  SSL_accept(session);
  SSL_free(session);
  SSL_CTX_free(context);
  X509_free(certificate);
  EVP_PKEY_free(key);
}

TEST_F(Tls, AnAgentLeavesAServerThatLacksItsKey) {
  const std::jthread server(serve_without_the_key, listener_.get());
  connect_tls(loop_, "127.0.0.1", port_, "node1", key_, [&](TlsLink link) {
    agent_ = std::move(link);
    loop_.stop();
  });
  loop_.run();
  EXPECT_FALSE(agent_.channel);
  EXPECT_EQ(agent_.failure, "the peer does not have the key");
}

}  // namespace
}  // namespace beo::net

// Asio's TLS stream would make a system call for each record of 16 KB, and keep 100 KB of buffers
// for each link.
#include "lib/net/tls_transport.h"

#include <openssl/err.h>

#include <cerrno>

#include "lib/base/error.h"

namespace beo::net {
namespace {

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

}  // namespace

std::string tls_failure(int kind) {
  const int cause = errno;
  const unsigned long code = ERR_get_error();
  if (kind == SSL_ERROR_SYSCALL && cause != 0) return errno_text(cause);
  const char* const reason = ERR_reason_error_string(code);
  if (reason == nullptr || ERR_GET_REASON(code) == SSL_R_UNEXPECTED_EOF_WHILE_READING)
    return "the other side closed it";
  return reason;
}

std::unique_ptr<Transport> tls_transport(Ssl session) {
  return std::make_unique<Encrypted>(std::move(session));
}

}  // namespace beo::net

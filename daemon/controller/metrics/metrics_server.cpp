#include "daemon/controller/metrics/metrics_server.h"

#include <fmt/core.h>
#include <microhttpd.h>

#include <cerrno>
#include <optional>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/net/loop.h"
#include "lib/net/tcp.h"

namespace beo::controller {
namespace {

constexpr unsigned most_scrapers = 64;
constexpr unsigned most_scrapers_of_an_address = 16;
constexpr unsigned scraper_idle_seconds = 10;
// However often it is asked for, the text is made no more often than nodes report.
constexpr Millis page_life{1000};

using Page = std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)>;

Page page_of(std::string text) {
  Page page(MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY),
            MHD_destroy_response);
  if (page)
    MHD_add_response_header(page.get(), "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return page;
}

}  // namespace

class MetricsServer::Daemon {
 public:
  Daemon(net::Loop& loop, Fd listener, std::function<std::string()> make_text)
      : make_text_(std::move(make_text)), timer_(loop) {
    daemon_.reset(MHD_start_daemon(
        MHD_USE_EPOLL, 0, nullptr, nullptr, &Daemon::on_request, this, MHD_OPTION_LISTEN_SOCKET,
        listener.release(), MHD_OPTION_CONNECTION_LIMIT, most_scrapers,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, most_scrapers_of_an_address,
        MHD_OPTION_CONNECTION_TIMEOUT, scraper_idle_seconds, MHD_OPTION_END));
    if (!daemon_) throw Error("libmicrohttpd cannot start");
    watch_.emplace(loop, MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                   [this] { work(); });
    work();
  }

 private:
  void work() {
    MHD_run(daemon_.get());
    if (MHD_UNSIGNED_LONG_LONG due = 0; MHD_get_timeout(daemon_.get(), &due) == MHD_YES)
      timer_.start(Millis(due), [this] { work(); });
  }

  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* /*body*/,
                               size_t* /*body_bytes*/, void** /*state*/) {
    return static_cast<Daemon*>(self)->respond(connection, method, path);
  }

  MHD_Result respond(MHD_Connection* connection, std::string_view method, std::string_view path) {
    if (path != "/metrics" || (method != "GET" && method != "HEAD")) {
      return MHD_queue_response(connection, MHD_HTTP_NOT_FOUND,
                                page_of("There is only GET /metrics\n").get());
    }
    if (!page_ || Clock::now() >= stale_at_) {
      page_ = page_of(make_text_());
      stale_at_ = Clock::now() + page_life;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, page_.get());
  }

  std::function<std::string()> make_text_;
  Page page_{nullptr, MHD_destroy_response};
  Time stale_at_;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};
  std::optional<net::ReadWatch> watch_;
  net::Timer timer_;
};

MetricsServer::MetricsServer(net::Loop& loop, std::function<std::string()> make_text)
    : loop_(loop), make_text_(std::move(make_text)) {}

MetricsServer::~MetricsServer() = default;

void MetricsServer::serve_at(const std::string& address, int port) {
  const std::string wanted = port == 0 ? "" : fmt::format("http://{}:{}/metrics", address, port);
  if (wanted == url_ && trouble_.empty()) return;
  daemon_.reset();
  url_.clear();
  const std::string told = std::exchange(trouble_, {});
  if (port == 0) return;
  try {
    Fd listener = net::listen_tcp(address, port);
    if (!listener) throw Error(errno_text(errno));
    daemon_ = std::make_unique<Daemon>(loop_, std::move(listener), make_text_);
    url_ = wanted;
    log("metrics are at {}", url_);
  } catch (const Error& error) {
    trouble_ = fmt::format("cannot listen on {}:{}: {}", address, port, error.what());
    if (trouble_ != told) log("metrics: {}", trouble_);
  }
}

}  // namespace beo::controller

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/net/loop.h"

namespace beo::controller {

// Answers GET /metrics, with libmicrohttpd on the controller's own loop.
class MetricsServer {
 public:
  MetricsServer(net::Loop& loop, std::function<std::string()> make_text);
  ~MetricsServer();

  // Port 0 stops it. If it cannot listen, the same call tries again.
  void serve_at(const std::string& address, int port);

  // At most one of the two is not empty.
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  class Daemon;

  net::Loop& loop_;
  std::function<std::string()> make_text_;
  std::unique_ptr<Daemon> daemon_;
  std::string url_;
  std::string trouble_;
};

}  // namespace beo::controller

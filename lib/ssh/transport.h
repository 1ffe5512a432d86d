// The byte stream under an SSH session. libssh could make it, but it would try only a name's first
// address, give causes as prose, and let a jump host's ssh prompt on the terminal.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <variant>

#include "lib/base/clock.h"
#include "lib/base/os/fd.h"
#include "lib/ssh/failure.h"

namespace beo {

struct Dialled {
  Fd socket;
  std::string address;
};

// Tries each address of the host, IPv4 first.
[[nodiscard]] std::variant<Dialled, SshTrouble> dial(const std::string& host, int port,
                                                     Time deadline);

// Fills in %h, %n, %p, %r and %% as ssh does.
[[nodiscard]] std::string expand_proxy_command(std::string_view command, const std::string& alias,
                                               const std::string& host, int port,
                                               const std::string& user);

// A running proxy command. It has no terminal, so it fails where it would have asked.
class Proxy {
 public:
  explicit Proxy(const std::string& command);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  [[nodiscard]] Fd take_socket() { return std::move(socket_); }

  // What it has written to stderr.
  [[nodiscard]] std::string complaint() const;

 private:
  Fd socket_;
  Fd stderr_;
  pid_t pid_ = 0;
};

}  // namespace beo

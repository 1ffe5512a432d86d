// One SSH connection, through libssh. It never asks a question and never accepts a host key that
// it was not told to, whatever StrictHostKeyChecking says. A session is for one thread at a time;
// any number of sessions may work side by side.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"
#include "lib/ssh/failure.h"
#include "lib/ssh/keys.h"
#include "lib/ssh/known_hosts.h"
#include "lib/ssh/settings.h"
#include "lib/ssh/transport.h"

struct ssh_session_struct;

namespace beo {

// What the user has told us; see questions.h.
struct SshAnswers {
  bool accepts_new_keys = false;
  std::set<std::pair<std::string, std::string>> accepted_keys;  // host and fingerprint
  std::string passphrase;
  std::map<std::string, std::string> passwords;  // by account
};

// All that is needed to reach a host again, and to know it, without reading any file.
struct SshEndpoint {
  std::string host;
  int port = 22;
  std::string user;
  std::string host_key;  // "ssh-ed25519 AAAA..."
  std::string proxy_command;
  std::string address;  // where `host` led; empty behind a proxy
};

struct SshResult {
  std::string out;
  std::string err;
  int status = -1;  // -1 after a signal
};

class SshSession {
 public:
  // These connect and log in within `patience`, or throw an SshError.
  SshSession(const SshTarget& target, Millis patience, const SshAnswers& answers = {});
  SshSession(SshEndpoint endpoint, const std::string& private_key, Millis patience);

  [[nodiscard]] const SshEndpoint& endpoint() const { return endpoint_; }

  [[nodiscard]] bool needed_password() const { return tried_password_; }

  // Has the login shell run `command`, with the pieces of `input` on its stdin. Throws when no byte
  // has moved for `patience`. Keeps the last megabyte of each stream.
  [[nodiscard]] SshResult run(const std::string& command, std::vector<std::string_view> input,
                              Millis patience);

 private:
  friend class SshChannel;

  struct FreeSession {
    void operator()(ssh_session_struct* session) const;
  };

  // Which of the user's keys one connection offers.
  enum class Keys { all, files, none };

  void read_settings();
  void configure(Keys keys);
  void open_as_user(Keys keys, const SshAnswers& answers, Time deadline);
  void connect(Time deadline);
  void check_host_key(const KnownHosts& known, const SshAnswers& answers);
  void log_in_as_user(Keys keys, const SshAnswers& answers, Time deadline);
  [[nodiscard]] int try_keys(const std::string& passphrase, Time deadline);
  [[nodiscard]] int try_password(const std::string& password, int methods);
  void check_login(int result);
  void wait_until(Time deadline);
  [[noreturn]] void fail(SshFailure kind, const std::string& detail) const;
  [[nodiscard]] std::string last_error() const;

  SshTarget target_;
  SshSettings settings_;
  SshEndpoint endpoint_;
  bool takes_password_ = false;
  bool tried_password_ = false;
  bool met_locked_key_ = false;
  std::unique_ptr<Proxy> proxy_;
  std::unique_ptr<ssh_session_struct, FreeSession> session_;
};

}  // namespace beo

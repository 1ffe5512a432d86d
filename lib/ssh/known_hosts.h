// What the user's known_hosts files say about one host. libssh's own reader stops at a line that it
// cannot read, and then takes a host whose key has changed for a new one.
#pragma once

#include <string>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/ssh/settings.h"

namespace beo {

// Keys are text here: "ssh-ed25519 AAAA...".
class KnownHosts {
 public:
  // Throws if a file is there and cannot be read.
  explicit KnownHosts(const SshSettings& settings);

  // A file for libssh with the host's sound keys, under `any_host`, so that it asks the server for
  // a type that is known.
  [[nodiscard]] std::string path() const;
  static constexpr const char* any_host = "host";

  enum class Verdict { known, unknown, changed, revoked };
  [[nodiscard]] Verdict judge(const std::string& key) const;

  // A file that cannot be written costs only the same question next time.
  void record(const std::string& key) const;

 private:
  void read_line(std::string_view line);

  std::string name_;
  std::string own_file_;
  std::vector<std::string> keys_;  // damaged ones too, since they show that the host had one
  std::vector<std::string> revoked_;
  Fd copy_;
};

}  // namespace beo

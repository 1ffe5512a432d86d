// beoctl, started on a distant head by the user's login shell, so that it has that environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/client/distant_head.h"
#include "lib/ssh/channel.h"

namespace beo::client {

class HeadCommand {
 public:
  // Returns once it runs, with what the start-up files printed out of the way.
  HeadCommand(SshSession& session, const DistantHead& head, const std::vector<std::string>& words,
              const std::optional<SshTerminal>& terminal = std::nullopt);

  [[nodiscard]] SshChannel& channel() { return channel_; }

  // In place of the channel's own.
  [[nodiscard]] std::string read(bool from_stderr);

 private:
  SshChannel channel_;
  std::string out_;
  std::string err_;
};

// Runs `beoctl WORDS` on the head with this process's output, and with its terminal if all of its
// streams are that. Returns the exit code.
[[nodiscard]] int run_on_head(DistantHead& head, const std::vector<std::string>& words);

}  // namespace beo::client

// A command that runs for long, for a caller with a poll loop. libssh ignores ServerAliveInterval,
// so this asks the server for signs of life itself.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/base/os/poller.h"
#include "lib/ssh/session.h"

namespace beo {

struct SshTerminal {
  std::string type;
  int rows = 0;
  int columns = 0;
};

class SshChannel {
 public:
  // The session must outlive it, and serves nothing else meanwhile.
  SshChannel(SshSession& session, const std::string& command,
             const std::optional<SshTerminal>& terminal = std::nullopt);
  ~SshChannel();

  // Each turn is a tick, any reads and writes, then arm and a wait. Throws an SshError if the link
  // has broken or fallen silent.
  void tick();
  void arm(Poller& poller) const;

  // Takes as much as the other side has room for, from the front.
  void write(std::string& data);
  void end_input();

  // All that has arrived. Each call lets the other side send more, so call it only with room.
  [[nodiscard]] std::string read(bool from_stderr);

  // Once the command has ended and all of its output is read. -1 after a signal.
  [[nodiscard]] std::optional<int> status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace beo

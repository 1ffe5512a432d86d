// Conversations with the nodes' probes, through the controller. They end with the connection.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"
#include "lib/client/connection.h"
#include "lib/ssh/session.h"

namespace beo::client {

class ProbeTalk {
 public:
  explicit ProbeTalk(Connection controller) : controller_(std::move(controller)) {}

  // Conversations are numbered by the caller. Each has a probe of its own.
  void ask(uint64_t conversation, const std::string& node, wire::ToProbe question);

  // Nothing once the deadline has passed.
  [[nodiscard]] std::optional<wire::FromProbe> next(Time deadline);

  // Asks each of the nodes in a conversation of its own. Silence counts as a problem.
  [[nodiscard]] std::map<std::string, wire::FromProbe> ask_each(
      const std::vector<std::string>& nodes, const wire::ToProbe& question, Millis patience);

 private:
  Connection controller_;
  uint64_t next_own_ = uint64_t{1} << 32;  // above those of the caller
};

// Runs enrol's script_runner through a node's agent, as SshSession::run would. Nothing if the agent
// goes down once the script has all of its input.
[[nodiscard]] std::optional<SshResult> run_through_agent(ProbeTalk& talk, const std::string& node,
                                                         const std::vector<std::string_view>& input,
                                                         Millis patience);

}  // namespace beo::client

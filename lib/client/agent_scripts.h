#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/client/probe_talk.h"
#include "lib/ssh/session.h"

namespace beo::client {

// Runs enrol's script_runner through a node's agent, as SshSession::run would. Nothing if the agent
// goes down once the script has all of its input.
[[nodiscard]] std::optional<SshResult> run_through_agent(ProbeTalk& talk, const std::string& node,
                                                         const std::vector<std::string_view>& input,
                                                         Millis patience);

}  // namespace beo::client

// An agent's folder holds all that is needed to start it again: its enrolment, and which programs
// it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/wire/enrol.pb.h"

namespace beo {

inline constexpr uint32_t enrolment_format = 1;

[[nodiscard]] std::string agent_folder(const std::string& root, const wire::Enrolment& enrolment);

// Refuses a format newer than this program's.
[[nodiscard]] wire::Enrolment load_enrolment(const std::string& folder);

// The folder of programs that the agent was last started from.
[[nodiscard]] std::optional<std::string> recorded_programs(const std::string& folder);

// Stores the enrolment and starts `beod agent FOLDER` from `programs`, in place of any agent that
// differs in either. False if that very agent runs already. Returns once the agent has claimed its
// folder, without waiting for its link.
bool ensure_agent(const std::string& root, const wire::Enrolment& enrolment,
                  const std::string& programs);

// `beod revive FOLDER`: starts that folder's agent unless it runs.
int revive_main(const std::string& folder);

// `beod serve FOLDER`: makes this process that folder's agent, in place of any that runs.
[[noreturn]] void become_agent(const std::string& relative);

// Removes the agent's folder, the programs that are then unused, and the root if that leaves it
// empty. The agent calls this just before it exits.
void remove_agent_files(const std::string& folder);

}  // namespace beo

// The real mpirun, for the jobs that ask for it, whichever MPI it belongs to. It runs as a plain
// program, and starts beo-rsh in place of ssh; each such call becomes a proxy on one of the nodes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/wire/step.pb.h"

namespace beo::launcher {

// Names the socket at which beo-rsh calls the step.
inline constexpr const char* socket_variable = "BEO_LAUNCHER_SOCKET";

// For a job that runs mpirun in place of a script. Its hosts come from the environment.
[[nodiscard]] std::vector<std::string> command(const wire::JobSpec& job, uint32_t ranks);

struct ProxyCall {
  std::string node;
  std::vector<std::string> argv;
};

// From the words that mpirun would have given to rsh.
[[nodiscard]] std::optional<ProxyCall> parse_launch(std::span<const std::string> words,
                                                    const wire::Placement& placement);

// What mpirun may start on the step's node; empty where the job holds no slot.
[[nodiscard]] const wire::NodePlace& place_here(const wire::StepSpec& step);

}  // namespace beo::launcher

// What `run`, `rerun` and `shell` share: submitting a job and staying with it.
#pragma once

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

// The flags that say how to follow the job.
[[nodiscard]] std::vector<Flag> launch_flags();

// Fills in how the caller's stdio is connected. Returns beoctl's exit code.
[[nodiscard]] int launch(client::Head& head, wire::JobSpec spec, const Arguments& arguments);

}  // namespace beo::cli

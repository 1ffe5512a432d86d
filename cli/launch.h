// What `run`, `rerun` and `shell` share: submitting a job and staying with it.
#pragma once

#include "cli/command.h"
#include "lib/client/viewer.h"

namespace beo::cli {

// The flags that say how to follow the job.
[[nodiscard]] std::vector<Flag> launch_flags();

// Fills in how the caller's stdio is connected. Returns beoctl's exit code.
[[nodiscard]] int launch(client::Head& head, wire::JobSpec spec, const Arguments& arguments);

// Says how the job ended, or that it goes on. Returns beoctl's exit code.
[[nodiscard]] int conclude(const client::ViewEnd& end);

// How a job ended, for its owner to read.
[[nodiscard]] Error report_of(const wire::Job& job);

}  // namespace beo::cli

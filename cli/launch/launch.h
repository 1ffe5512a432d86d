// What `run`, `rerun`, `shell` and `exec` share: submitting a job and staying with it.
#pragma once

#include <functional>

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

// The flags that say how to follow the job.
[[nodiscard]] std::vector<Flag> launch_flags();

// What an exec adds.
struct LaunchExtras {
  std::string password;
  std::function<void(const wire::Chunk&)> collect;
  std::function<void(const wire::Job*)> on_progress;
  std::function<void(const wire::Job&)> on_end;  // before beoctl's own report
};

// Fills in how the caller's stdio is connected. Returns beoctl's exit code.
[[nodiscard]] int launch(client::Head& head, wire::JobSpec spec, const Arguments& arguments,
                         const LaunchExtras& extras = {});

}  // namespace beo::cli

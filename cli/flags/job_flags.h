// The flags of `run` that say when, how often and in what form a job runs.
#pragma once

#include "cli/command.h"
#include "lib/wire/job.pb.h"

namespace beo::cli {

[[nodiscard]] std::vector<Flag> job_flags();

// `spec` has its demand already.
void apply_job_flags(wire::JobSpec& spec, const Arguments& arguments);

}  // namespace beo::cli

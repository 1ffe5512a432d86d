#pragma once

#include <string>

#include "lib/wire/job.pb.h"

namespace beo::controller {

// Starts the command of --notify for a job that has ended, and does not wait for it.
void start_notify(const wire::Job& job, const wire::JobSpec& spec, const std::string& log_path);

}  // namespace beo::controller

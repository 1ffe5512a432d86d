// What the cluster looks like to Prometheus. Anyone who can reach the port may read it, so it has
// no job's name or command.
#pragma once

#include <map>
#include <span>

#include "lib/wire/control.pb.h"

namespace beo::controller {

// Since the controller started.
using EndedJobs = std::map<wire::JobState, uint64_t>;

[[nodiscard]] wire::Metrics metrics_of(const wire::Status& status,
                                       std::span<const wire::Job* const> running,
                                       const EndedJobs& ended);

}  // namespace beo::controller

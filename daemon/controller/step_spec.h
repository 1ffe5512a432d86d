#pragma once

#include <string>

#include "daemon/controller/roster.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

// What the step on `place` is told; with no `place`, mpirun's step.
[[nodiscard]] wire::StepSpec step_spec(const wire::Job& job, const wire::JobSpec& spec,
                                       const wire::NodePlace* place, const Roster& roster,
                                       const wire::Settings& settings);

}  // namespace beo::controller

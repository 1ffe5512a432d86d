#pragma once

#include "daemon/controller/roster.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

// For mpirun, or until the launch, to say what the job's files should look like.
[[nodiscard]] bool has_head_step(const wire::Job& job, const wire::JobSpec& spec);

// What the step on `place` is told; with no `place`, the head's step.
[[nodiscard]] wire::StepSpec step_spec(const wire::Job& job, const wire::JobSpec& spec,
                                       const wire::NodePlace* place, const Roster& roster,
                                       const wire::Settings& settings);

}  // namespace beo::controller

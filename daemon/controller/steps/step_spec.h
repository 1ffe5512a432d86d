#pragma once

#include "daemon/controller/nodes/roster.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

// What all of a job's steps are told.
[[nodiscard]] wire::StepSpec common_step_spec(const wire::Job& job, const wire::JobSpec& spec,
                                              const wire::Settings& settings);

// Adds what is particular to the step on `place`; with no `place`, to the head's step.
[[nodiscard]] wire::StepSpec step_spec(wire::StepSpec step, const wire::Job& job,
                                       const wire::NodePlace* place, const Roster& roster,
                                       const wire::Settings& settings);

}  // namespace beo::controller

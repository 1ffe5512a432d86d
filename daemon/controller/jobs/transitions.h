// A job is in exactly one phase, its wire::JobState. Every change goes through `enter`, which holds
// it against one table.
#pragma once

#include "lib/wire/job.pb.h"

namespace beo::controller {

// Throws std::logic_error if the table has no such transition.
void enter(wire::Job& job, wire::JobState next);

}  // namespace beo::controller

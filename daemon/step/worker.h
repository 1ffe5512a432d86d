#pragma once

#include "daemon/step/post.h"

namespace beo::step {

// Serves one job until it is released and none of its processes is left. True if the step is fit
// for another.
[[nodiscard]] bool run_job(Post& post, const wire::ToStep& start);

}  // namespace beo::step

#pragma once

#include <optional>

#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo {

// Whether the job's directory and program are usable here. "{host}" stands for this node in the
// error. It changes directory and may hang on the share: call it in a child, with a deadline.
[[nodiscard]] std::optional<Error> check_launch(const wire::JobSpec& job);

}  // namespace beo

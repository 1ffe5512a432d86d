#pragma once

#include <optional>

#include "lib/base/error.h"
#include "lib/wire/step.pb.h"

namespace beo {

// Whether the job can start here, with the files that the head sees. "{host}" stands for this node
// in the error. It changes directory and may hang on the share: call it in a child, with a
// deadline.
[[nodiscard]] std::optional<Error> check_launch(const wire::StepSpec& step,
                                                const wire::Expectation& expectation);

}  // namespace beo

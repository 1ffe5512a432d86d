#pragma once

#include <optional>

#include "lib/base/error.h"
#include "lib/wire/step.pb.h"

namespace beo {

// What there is about this node that makes a sound program die of this signal, if anything.
[[nodiscard]] std::optional<Error> likely_cause(int signal, const wire::StepSpec& step);

}  // namespace beo

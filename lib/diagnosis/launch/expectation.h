#pragma once

#include "lib/wire/step.pb.h"

namespace beo {

// The head's half of the launch checks: what of the job's files it finds on the shares. It refuses
// nothing, since a program may be installed on the nodes alone. Like check_launch, it changes
// directory and may hang.
[[nodiscard]] wire::Expectation expect_of(const wire::JobSpec& job);

}  // namespace beo

// What beoctl says about a job, on a terminal and in the file of -o.
#pragma once

#include <string>

#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo {

// How it ended, for its owner to read.
[[nodiscard]] Error report_of(const wire::Job& job);

// For a user who has not said how many ranks to start.
[[nodiscard]] std::string placement_of(const wire::Job& job);

}  // namespace beo

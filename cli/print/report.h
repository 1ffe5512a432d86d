#pragma once

#include "cli/print/progress.h"
#include "lib/base/error.h"
#include "lib/client/viewer.h"

namespace beo::cli {

// How a job ended, for its owner to read.
[[nodiscard]] Error report_of(const wire::Job& job);

// Says how the job ended, or that it goes on. Returns beoctl's exit code.
[[nodiscard]] int conclude(const client::ViewEnd& end);

// Has the viewer of an array draw `bar`, which must outlive it.
void show_tasks(client::ViewOptions& options, ProgressBar& bar);

}  // namespace beo::cli

// How jobs are looked up and reported on.
#pragma once

#include <functional>

#include "cli/print/print.h"
#include "lib/base/error.h"
#include "lib/client/connection.h"
#include "lib/client/job_report.h"
#include "lib/client/view/viewer.h"

namespace beo::cli {

// Says how the job ended, or that it goes on. Returns beoctl's exit code.
[[nodiscard]] int conclude(const client::ViewEnd& end);

// Has the viewer of an array draw `bar`, which must outlive it.
void show_tasks(client::ViewOptions& options, ProgressBar& bar);

// Fetches page after page.
void each_job(client::Connection& controller, wire::ListJobs which,
              const std::function<void(const wire::Job&)>& visit);

// The record of an array. Throws if `job` is none.
[[nodiscard]] wire::Job array_named(client::Connection& controller, const std::string& job);

}  // namespace beo::cli

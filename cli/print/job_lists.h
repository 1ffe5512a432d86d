#pragma once

#include <functional>

#include "lib/client/connection.h"

namespace beo::cli {

// Fetches page after page.
void each_job(client::Connection& controller, wire::ListJobs which,
              const std::function<void(const wire::Job&)>& visit);

// The record of an array. Throws if `job` is none.
[[nodiscard]] wire::Job array_named(client::Connection& controller, const std::string& job);

}  // namespace beo::cli

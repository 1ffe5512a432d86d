// Whether a job that has ended runs again, and when.
#pragma once

#include <optional>

#include "lib/base/clock.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/node.pb.h"

namespace beo::controller {

[[nodiscard]] bool restarts_after(const wire::Outcome& outcome, const wire::Job& job,
                                  const wire::JobSpec& spec);

// The record of the next attempt, queued. Nothing if the job stays as it ended.
[[nodiscard]] std::optional<wire::Job> next_attempt(const wire::Job& ended,
                                                    const wire::JobSpec& spec);

// A step of a job that may restart ends its ranks after this long without a word from the
// controller, so that two attempts never write the same checkpoint. Zero for other jobs.
[[nodiscard]] Millis lease_of(const wire::JobSpec& spec, const wire::Settings& settings);

// After this much silence from a node, every lease there has run out, and its ranks are gone.
[[nodiscard]] Millis silence_that_outlasts_leases(const wire::Settings& settings);

}  // namespace beo::controller

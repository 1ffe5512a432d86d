#include "daemon/step/workload.h"

#include "lib/wire/problem.h"
#include "lib/wire/stop_times.h"

namespace beo::step {

void Context::report_ready() {
  wire::StepEvent event;
  event.set_ready(true);
  uplink.report(std::move(event));
}

void Context::report_refusal(const Error& error) {
  wire::StepEvent event;
  *event.mutable_refusal() = wire::to_problem(error);
  uplink.report(std::move(event));
}

void Context::report_breakdown(const Error& error) {
  // The order to stop may overtake the news of what caused it, so a cause counts while settling.
  const bool may_be_the_cause = error.code() != 0 && !shutdown.is_orderly();
  if (shutdown.has_begun() && (!may_be_the_cause || shutdown.is_signalling(Clock::now()))) return;
  wire::StepEvent event;
  *event.mutable_breakdown() = wire::to_problem(error);
  uplink.report(std::move(event));
  shutdown.begin(wire::stop_after_failure(), Clock::now());
}

}  // namespace beo::step

#include "daemon/step/checks/checks_workload.h"

#include "lib/diagnosis/launch/expectation.h"
#include "lib/wire/frame.h"

namespace beo::step {

ChecksWorkload::ChecksWorkload(Context& context) : context_(context) {
  const wire::JobSpec& job = context.spec.job();
  look_.emplace(job, [&job] { return expect_of(job).SerializeAsString(); });
}

void ChecksWorkload::arm(Poller& poller) {
  if (look_) look_->arm(poller);
}

void ChecksWorkload::reaped(pid_t pid, int status, const rusage& /*usage*/) {
  if (look_) look_->reaped(pid, status);
}

void ChecksWorkload::tick(Time now) {
  if (look_) look_->tick(now);
  if (!look_ || !look_->is_over()) return;
  if (!context_.shutdown.has_begun()) report_look();
  look_.reset();
}

void ChecksWorkload::report_look() {
  if (look_->finding()) return context_.report_refusal(*look_->finding());
  wire::StepEvent event;
  *event.mutable_expectation() =
      wire::parse<wire::Expectation>(look_->result()).value_or(wire::Expectation());
  context_.uplink.report(std::move(event));
  context_.report_ready();
}

}  // namespace beo::step

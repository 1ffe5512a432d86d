#include "daemon/controller/jobs/retry.h"

#include <algorithm>

#include "daemon/controller/jobs/transitions.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

constexpr uint32_t first_pause_ms = 1000;
constexpr uint32_t longest_pause_ms = 300'000;
// An attempt that ran this long, or to its time limit, was no crash loop.
constexpr int64_t healthy_run_ms = 60'000;
constexpr int attempts_kept = 20;

}  // namespace

bool restarts_after(const wire::Outcome& outcome, const wire::Job& job, const wire::JobSpec& spec) {
  const bool is_a_mistake = job.was_refused() && job.attempt() == 1;
  return (outcome.state() == wire::FAILED || outcome.state() == wire::TIMEOUT) && !job.is_final() &&
         !is_a_mistake && job.attempt() <= spec.restarts();
}

std::optional<wire::Job> next_attempt(const wire::Job& ended, const wire::JobSpec& spec) {
  if (!restarts_after(ended.outcome(), ended, spec)) return std::nullopt;
  wire::Job job = ended;
  wire::Attempt& past = *job.add_earlier_attempts();
  past.set_number(ended.attempt());
  past.set_started_ms(ended.started_ms());
  past.set_ended_ms(ended.ended_ms());
  *past.mutable_outcome() = ended.outcome();
  past.mutable_outcome()->clear_detail();
  if (job.earlier_attempts_size() > attempts_kept)
    job.mutable_earlier_attempts()->DeleteSubrange(0, 1);
  const bool was_healthy =
      ended.state() == wire::TIMEOUT ||
      (ended.launched() && ended.ended_ms() - ended.started_ms() >= healthy_run_ms);
  job.set_pause_ms(
      std::clamp(was_healthy ? 0 : ended.pause_ms() * 2, first_pause_ms, longest_pause_ms));
  job.set_attempt(ended.attempt() + 1);
  enter(job, wire::QUEUED);
  job.clear_started_ms();
  job.clear_ended_ms();
  job.clear_placement();
  job.clear_allocation();
  job.clear_machinefile();
  job.clear_launched();
  job.clear_exits();
  job.clear_spawns();
  job.clear_outcome();
  job.clear_log_bytes();
  job.clear_was_refused();
  job.clear_peak_gpu_bytes();
  return job;
}

Millis lease_of(const wire::JobSpec& spec, const wire::Settings& settings) {
  return Millis(spec.restarts() == 0 && !spec.script_restarts() ? 0 : settings.lost_after_ms());
}

// Renewals are sent until the link is given up, and may arrive though nothing comes back.
Millis silence_that_outlasts_leases(const wire::Settings& settings) {
  const wire::Stop stop = wire::stop_after_failure();
  return Millis(settings.down_after_ms() + settings.lost_after_ms() + stop.settle_ms() +
                stop.grace_ms() + 1000);
}

}  // namespace beo::controller

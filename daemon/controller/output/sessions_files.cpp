// What the sessions do for -o: who may have a file, when it is begun, and when it is whole.
#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/output/sessions.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {

void Sessions::check_output_name(const wire::JobSpec& spec, uint64_t id) const {
  const auto other = output_names_.find(wire::with_job_id(spec.output_name(), id));
  if (other == output_names_.end() || wire::has_ended(open_.at(other->second).session.job()))
    return;
  throw Error(
      fmt::format("job {} has not ended, and has the same -o: {}", other->second, other->first),
      "choose another name, or put %j into it");
}

// The writer of a job that was cancelled may still be at it.
void Sessions::claim_output_name(Entry& entry, const wire::JobSpec& spec) {
  if (spec.output_name().empty()) return;
  const uint64_t id = entry.session.job().id();
  entry.output_name = wire::with_job_id(spec.output_name(), id);
  const auto earlier = open_.find(std::exchange(output_names_[entry.output_name], id));
  if (earlier == open_.end() || !wire::has_ended(earlier->second.session.job())) return;
  files_.forget(earlier->first);
  earlier->second.has_file = false;
  earlier->second.session.set_file_cursor(std::nullopt);
}

// The file is left as it was until the job's ranks start.
void Sessions::tend_file(Entry& entry) {
  if (!entry.has_file) return;
  Session& session = entry.session;
  const wire::Job& job = session.job();
  const bool has_failed = !job.copy_failure().empty();
  const bool is_due = job.launched() || session.log().end() != 0;
  if (!is_due && !has_failed && !wire::has_ended(job)) return session.set_file_cursor(0);
  if (is_due && !has_failed) files_.begin(job.id());
  const auto unwritten = has_failed ? std::nullopt : files_.unwritten_from(job.id());
  if (has_failed || (wire::has_ended(job) && !unwritten)) {
    files_.forget(job.id());
    entry.has_file = false;
  }
  session.set_file_cursor(unwritten);
}

bool Sessions::finish_output(const wire::Job& job, const wire::Outcome& outcome) {
  const auto found = open_.find(job.id());
  if (found == open_.end()) return true;
  Entry& entry = found->second;
  tend_file(entry);
  if (!files_.unwritten_from(job.id()) && !(entry.needs_copier_from && job.copy_failure().empty()))
    return true;
  if (entry.session.has_ended_output()) return false;
  wire::Job ending = job;
  ending.set_state(outcome.state());
  ending.set_ended_ms(unix_millis());
  *ending.mutable_outcome() = outcome;
  entry.session.end_output(std::move(ending));
  return false;
}

void Sessions::copied(uint64_t job, const wire::OutputCursor& cursor) {
  if (cursor.is_complete()) open_.at(job).needs_copier_from.reset();
  files_.advance(job, cursor);
  tend_file(open_.at(job));
}

bool Sessions::is_finishing_files() const {
  return std::ranges::any_of(
      files_.jobs(), [&](uint64_t job) { return wire::has_ended(open_.at(job).session.job()); });
}

}  // namespace beo::controller

#include "daemon/controller/jobs/task_array.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/mpi/blame.h"
#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr size_t most_causes = 8;
constexpr const char* other_causes = "other causes";

// Without the node and the rank, so that equal ends fold.
std::string cause_of(const wire::Job& task) {
  const wire::Outcome& outcome = task.outcome();
  if (task.state() == wire::CANCELLED) return "cancelled";
  const auto exit = std::ranges::find(task.exits(), outcome.first_failure(), &wire::RankExit::rank);
  return outcome.has_first_failure() && exit != task.exits().end() ? describe_failure(*exit)
                                                                   : outcome.reason();
}

}  // namespace

TaskArray::TaskArray(const wire::JobSpec& spec)
    : indexes_(indexes_of(spec.array())), most_at_once_(spec.array().most_at_once()) {
  counts_.set_total(indexes_.size());
  wire::JobSpec of_task = spec;
  of_task.clear_array();
  of_task.clear_after();
  of_task.clear_notify();
  spec_ = std::make_shared<const wire::JobSpec>(of_task);
  of_task.set_skip_checks(true);
  of_task.clear_share_paths();
  spec_without_checks_ = std::make_shared<const wire::JobSpec>(of_task);
}

void TaskArray::count_start(const wire::Job& task) {
  counts_.set_started(counts_.started() + 1);
  active_.insert(task.id());
}

void TaskArray::count_end(const wire::Job& task) {
  active_.erase(task.id());
  if (task.launched()) {
    for (const auto& place : task.placement().nodes()) checked_.insert(place.node());
  }
  if (task.state() == wire::SUCCEEDED) return counts_.set_succeeded(counts_.succeeded() + 1);
  if (task.state() == wire::CANCELLED) {
    counts_.set_cancelled(counts_.cancelled() + 1);
  } else {
    counts_.set_failed(counts_.failed() + 1);
  }
  if (task.was_refused() && task.state() == wire::FAILED && !refusal_) refusal_ = task.outcome();
  const std::string cause = cause_of(task);
  failures_[failures_.contains(cause) || failures_.size() < most_causes ? cause : other_causes]
      .push_back(wire::task_index(task.id()));
  if (!first_failure_ || task.id() < first_failure_->id()) first_failure_ = task;
}

uint32_t TaskArray::may_start() const {
  const uint32_t rest = refusal_ ? 0 : counts_.total() - counts_.started();
  return most_at_once_ == 0 ? rest : std::min<uint32_t>(rest, most_at_once_ - active_.size());
}

wire::Job TaskArray::next_task(const wire::Job& array) const {
  wire::Job task;
  task.set_id(wire::task_id(array.id(), indexes_[counts_.started()]));
  task.set_name(array.name());
  task.set_owner(array.owner());
  task.set_attempt(1);
  *task.mutable_argv() = array.argv();
  task.set_directory(array.directory());
  task.set_submitted_ms(array.submitted_ms());
  return task;
}

TaskArray::Spec TaskArray::task_spec_on(const wire::Placement& placement) const {
  const auto is_checked = [&](const auto& it) { return checked_.contains(it.node()); };
  return std::ranges::all_of(placement.nodes(), is_checked) ? spec_without_checks_ : spec_;
}

wire::Outcome TaskArray::verdict(uint64_t array) const {
  wire::Outcome outcome;
  outcome.set_state(first_failure_ ? wire::FAILED : wire::SUCCEEDED);
  if (!first_failure_) return outcome;
  if (refusal_ && !has_launched()) return *refusal_;
  const wire::Outcome& first = refusal_ ? *refusal_ : first_failure_->outcome();
  const std::string label = wire::job_label(first_failure_->id());
  outcome.set_exit_code(first.exit_code());
  outcome.set_reason(fmt::format("{} of {} failed", counts_.started() - counts_.succeeded(),
                                 count_of(counts_.total(), "task")));
  std::vector<std::string> lines;
  for (auto [cause, indexes] : failures_) {
    std::ranges::sort(indexes);
    lines.push_back(fmt::format("{} {}: {}", indexes.size() == 1 ? "task" : "tasks",
                                fold_indexes(indexes), cause));
  }
  if (const uint32_t rest = counts_.total() - counts_.started(); rest != 0)
    lines.push_back(fmt::format("{} more did not start, since a node refused the job", rest));
  if (!refusal_ && !first.detail().empty())
    lines.push_back(
        fmt::format("task {}: {}", wire::task_index(first_failure_->id()), first.detail()));
  outcome.set_detail(join(lines, "\n"));
  outcome.set_fix(fmt::format("{}; then: beoctl rerun --failed {}",
                              first.fix().empty() ? "see beoctl logs " + label : first.fix(),
                              array));
  return outcome;
}

}  // namespace beo::controller

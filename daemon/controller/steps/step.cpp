#include "daemon/controller/steps/step.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/jobs/transitions.h"
#include "daemon/controller/steps/step_spec.h"
#include "daemon/controller/steps/verdict.h"
#include "lib/base/units.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {

Step::Step(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around)
    : job_(job),
      spec_(spec),
      roster_(around.roster),
      settings_(around.settings),
      outbox_(around.outbox),
      children_(around.children) {
  if (job_.state() == wire::COMPLETING) stop_ = wire::stop_after_success();
  if (job_.state() == wire::STOPPING)
    stop_ = job_.has_outcome() ? wire::stop_on_request() : wire::stop_after_failure();
  // Until the launch, the head says what the job's files should look like.
  if (!spec_.share_paths().empty() && !job_.launched()) parts_.push_back({roster_.head().name()});
  for (const auto& place : job_.placement().nodes()) parts_.push_back({place.node(), &place});
  for (size_t i = 0; i < parts_.size(); ++i) index_[{parts_[i].node, parts_[i].role()}] = i;
}

Error Step::silent_for(Millis time) {
  return Error("{host} was lost: silent for " + format_duration(time),
               "check its power and its cable");
}

Step::Part* Step::find(const std::string& node, wire::Role role) {
  const auto found = index_.find({node, role});
  return found == index_.end() ? nullptr : &parts_[found->second];
}

uint32_t Step::index_of(const Part& part) const { return &part - &part_of(0); }

const Step::Part& Step::part_of(uint32_t node) const {
  return parts_.at(node + (parts_[0].place == nullptr ? 1 : 0));
}

bool Step::expects(const std::string& node, const wire::StepId& id) const {
  const auto found = index_.find({node, id.role()});
  return id.attempt() == job_.attempt() && found != index_.end() && !parts_[found->second].lost;
}

wire::StepId Step::id_of(const Part& part) const {
  wire::StepId id;
  id.set_job(job_.id());
  id.set_attempt(job_.attempt());
  id.set_role(part.role());
  return id;
}

bool Step::is_among(const Part& part, std::span<const wire::StepId> steps) const {
  return std::ranges::any_of(steps, [&](const wire::StepId& id) {
    return id.job() == job_.id() && id.attempt() == job_.attempt() && id.role() == part.role();
  });
}

void Step::send(const Part& part, wire::ToStep order) {
  if (part.lost) return;
  *order.mutable_id() = id_of(part);
  outbox_.send(part.node, order);
}

void Step::send_release(const Part& part) {
  wire::ToStep order;
  order.set_release(true);
  send(part, std::move(order));
}

wire::StepSpec Step::spec_for(const Part& part) {
  if (!common_spec_) common_spec_ = common_step_spec(job_, spec_, settings_);
  wire::StepSpec step = step_spec(*common_spec_, job_, part.place, roster_, settings_);
  if (&part == &parts_.back()) common_spec_.reset();
  return step;
}

void Step::on_started(Part& part, const wire::JobProcesses& processes) const {
  wire::JobProcesses& known = part.processes ? *part.processes : part.processes.emplace();
  known.set_job(wire::whole_job(job_.id()));
  known.set_node(part.node);
  known.set_step_pid(processes.step_pid());
  for (const wire::RankProcess& process : processes.ranks()) {
    if (std::ranges::count(known.ranks(), process.pid(), &wire::RankProcess::pid) > 0) continue;
    wire::RankProcess& rank = *known.add_ranks() = process;
    if (wire::is_task(job_.id())) rank.set_rank(wire::task_index(job_.id()));
  }
}

// In a container NVML gives the host's process ids, but a GPU that a rank was given is its own.
void Step::note_gpu_use(const std::string& node, const wire::Sample& sample) {
  const Part* const part = find(node, wire::RANKS);
  if (part == nullptr || !part->processes) return;
  for (int i = 0; i < std::min(part->place->ranks_size(), part->processes->ranks_size()); ++i) {
    const wire::RankPlace& rank = part->place->ranks(i);
    uint64_t bytes = 0;
    for (const wire::Gpu& gpu : sample.gpus()) {
      const auto own = gpu.memory_by_session().find(part->processes->ranks(i).pid());
      if (own != gpu.memory_by_session().end()) {
        bytes += own->second;
      } else if (!rank.is_spawned() && std::ranges::count(rank.gpus(), gpu.uuid()) > 0) {
        for (const auto& [pid, used] : gpu.memory_by_pid()) bytes += used;
      }
    }
    if (bytes == 0) continue;
    uint64_t& peak = (*job_.mutable_peak_gpu_bytes())[rank.rank()];
    peak = std::max(peak, bytes);
  }
}

void Step::on_gone(Part& part, const wire::Problem& why) {
  part.stuck.clear();
  if (part.done) return;
  if (!why.cause().empty()) job_.set_was_refused(true);
  // A repeated order to start may have crossed this news, and made another step.
  give_up(part, why.cause().empty() ? Error("the job's step on {host} was killed")
                                    : Error("{host} cannot start it: " + why.cause(), why.fix()));
}

void Step::give_up(Part& part, const Error& why) {
  send_release(part);
  if (!part.done) lose(part, why);
}

void Step::lose_node(const std::string& node, const Error& why) {
  for (Part& part : parts_) {
    if (part.node == node && !part.lost) give_up(part, why);
  }
  advance();
}

void Step::refuse(const Error& why) {
  if (job_.launched() || job_.has_outcome()) return;
  job_.set_was_refused(true);
  decide(failed_to_run(why));
  advance();
}

void Step::tell_why_it_waits(const std::vector<std::string>& absent, std::string reason) {
  if (outbox_.awaits_room(job_.id())) reason = waiting_for_room;
  if (!absent.empty()) {
    reason = fmt::format("no word from {}; the job fails after {} of silence", fold_hosts(absent),
                         format_duration(Millis(settings_.lost_after_ms())));
  }
  if (reason == job_.wait_reason() || is_over()) return;
  job_.set_wait_reason(reason);
  outbox_.announce(job_);
}

void Step::signal(int number) {
  for (const Part& part : parts_) {
    const Node* const node = roster_.find(part.node);
    if (part.place != nullptr && !part.lost && (node == nullptr || !node->linked)) {
      throw Error(part.node + " is down, so no rank was signalled", "try again when it is up");
    }
  }
  if (!job_.launched())
    throw Error(fmt::format("job {} has not started its ranks yet", wire::job_label(job_.id())));
  wire::ToStep order;
  order.set_signal(number);
  for (const Part& part : parts_) send(part, order);
}

// The first decision stands, and outranks what any rank does.
void Step::decide(const wire::Outcome& outcome) {
  if (job_.has_outcome()) return;
  *job_.mutable_outcome() = outcome;
  enter_stopping();
  outbox_.save(job_, true);
}

void Step::enter_stopping() {
  if (job_.state() == wire::STOPPING || wire::has_ended(job_)) return;
  enter(job_, wire::STOPPING);
  outbox_.announce(job_);
}

bool Step::is_over() const { return std::ranges::all_of(parts_, &Part::is_settled); }

wire::Outcome Step::outcome() const { return job_.has_outcome() ? job_.outcome() : verdict(); }

void Step::conclude(const wire::Outcome& outcome) {
  if (outcome.state() == wire::CANCELLED) enter_stopping();
  *job_.mutable_outcome() = outcome;
  std::string& detail = *job_.mutable_outcome()->mutable_detail();
  const auto add = [&](const std::string& line) { detail += (detail.empty() ? "" : "\n") + line; };
  std::vector<std::string> absent;
  for (const Part& part : parts_) {
    if (part.out_of_reach) absent.push_back(part.node);
    if (part.stuck.empty()) continue;
    add(fmt::format("on {}, {}{}", part.node, part.stuck,
                    job_.is_exec() ? "" : "; its slots stay taken until it ends"));
  }
  job_.mutable_out_of_reach()->Add(absent.begin(), absent.end());
  if (!absent.empty())
    add("any rank still running on " + fold_hosts(absent) + " will be ended when it is back");
  job_.clear_wait_reason();
  enter(job_, outcome.state());
  outbox_.stamp(job_);
}

void Step::release() {
  for (const Part& part : parts_) send_release(part);
}

}  // namespace beo::controller

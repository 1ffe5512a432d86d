#include "daemon/controller/runs/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/runs/step_spec.h"
#include "lib/base/units.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {

Run::Run(wire::Job job, wire::JobSpec spec, const Surroundings& around)
    : job_(std::move(job)),
      spec_(std::move(spec)),
      roster_(around.roster),
      settings_(around.settings),
      outbox_(around.outbox),
      began_(around.began) {
  if (has_head_step(job_, spec_)) parts_.push_back({roster_.head().name()});
  for (const auto& place : job_.placement().nodes()) parts_.push_back({place.node(), &place});
  for (size_t i = 0; i < parts_.size(); ++i) index_[{parts_[i].node, parts_[i].role()}] = i;
}

Error Run::silent_for(Millis time) {
  return Error("{host} was lost: silent for " + format_duration(time),
               "check its power and its cable");
}

Run::Part* Run::find(const std::string& node, wire::Role role) {
  const auto found = index_.find({node, role});
  return found == index_.end() ? nullptr : &parts_[found->second];
}

uint32_t Run::index_of(const Part& part) const { return &part - &part_of(0); }

const Run::Part& Run::part_of(uint32_t node) const {
  return parts_.at(node + (parts_[0].place == nullptr ? 1 : 0));
}

bool Run::expects(const std::string& node, const wire::StepId& id) const {
  const auto found = index_.find({node, id.role()});
  return id.attempt() == job_.attempt() && found != index_.end() && !parts_[found->second].lost;
}

wire::StepId Run::id_of(const Part& part) const {
  wire::StepId id;
  id.set_job(job_.id());
  id.set_attempt(job_.attempt());
  id.set_role(part.role());
  return id;
}

bool Run::is_among(const Part& part, std::span<const wire::StepId> steps) const {
  return std::ranges::any_of(steps, [&](const wire::StepId& id) {
    return id.job() == job_.id() && id.attempt() == job_.attempt() && id.role() == part.role();
  });
}

void Run::send(const Part& part, wire::ToStep order) {
  if (part.lost) return;
  *order.mutable_id() = id_of(part);
  outbox_.send(part.node, order);
}

void Run::send_release(const Part& part) {
  wire::ToStep order;
  order.set_release(true);
  send(part, std::move(order));
}

wire::StepSpec Run::spec_for(const Part& part) {
  if (!common_spec_) common_spec_ = common_step_spec(job_, spec_, settings_);
  wire::StepSpec step = step_spec(*common_spec_, job_, part.place, roster_, settings_);
  if (&part == &parts_.back()) common_spec_.reset();
  return step;
}

void Run::on_started(Part& part, const wire::JobProcesses& processes) const {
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
void Run::note_gpu_use(const std::string& node, const wire::Sample& sample) {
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

void Run::on_gone(Part& part, const wire::Problem& why) {
  part.stuck.clear();
  if (part.done) return;
  if (!why.cause().empty()) job_.set_was_refused(true);
  // A repeated order to start may have crossed this news, and made another step.
  give_up(part, why.cause().empty() ? Error("the job's step on {host} was killed")
                                    : Error("{host} cannot start it: " + why.cause(), why.fix()));
}

void Run::give_up(Part& part, const Error& why) {
  send_release(part);
  if (!part.done) lose(part, why);
}

void Run::lose_node(const std::string& node, const Error& why) {
  for (Part& part : parts_) {
    if (part.node == node && !part.lost) give_up(part, why);
  }
  advance();
}

void Run::tell_of_absence(const std::vector<std::string>& nodes) {
  const std::string reason =
      nodes.empty()
          ? ""
          : fmt::format("no word from {}; the job fails after {} of silence", fold_hosts(nodes),
                        format_duration(Millis(settings_.lost_after_ms())));
  if (reason == job_.wait_reason() || wire::has_ended(job_)) return;
  job_.set_wait_reason(reason);
  outbox_.announce(job_);
}

void Run::signal(int number) {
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
void Run::decide(const wire::Outcome& outcome) {
  if (job_.has_outcome()) return;
  *job_.mutable_outcome() = outcome;
  mark_as_ending();
  outbox_.save(job_, true);
}

void Run::mark_as_ending() {
  if (job_.ending()) return;
  job_.set_ending(true);
  outbox_.announce(job_);
}

bool Run::is_over() const { return std::ranges::all_of(parts_, &Part::is_settled); }

void Run::conclude() {
  if (wire::has_ended(job_)) return;
  if (!job_.has_outcome()) *job_.mutable_outcome() = verdict();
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
  job_.set_state(job_.outcome().state());
  outbox_.stamp(job_);
}

void Run::release() {
  for (const Part& part : parts_) send_release(part);
}

}  // namespace beo::controller

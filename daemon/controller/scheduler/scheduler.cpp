#include "daemon/controller/scheduler/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/schedule/resources.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

// From here on a reason names no job and no amount, or each start would be news for the whole
// queue.
constexpr int far_back = 200;
// These get a reason of their own even when no slot is free.
constexpr int always_placed = 8;

std::string behind(uint64_t job) { return "waiting for slots behind job " + wire::job_label(job); }

Decision place_for_launcher(const wire::JobSpec& spec, std::span<const NodeView> nodes,
                            bool has_waited) {
  Decision decision = place(spec.demand(), nodes, has_waited);
  auto* const placement = std::get_if<wire::Placement>(&decision);
  if (placement == nullptr || !spec.is_script() || open_mpi::is_launcher(spec.mpi()))
    return decision;
  try {
    hydra::make_describable(*placement);
  } catch (const Error& error) {
    if (wire::runs_mpirun(spec)) throw;
    placement->add_warnings(error.what());  // a script may not call that mpirun at all
  }
  return decision;
}

uint64_t time_limit_of(const wire::JobSpec& spec) {
  return spec.time_limit_ms() == 0 ? UINT64_MAX : spec.time_limit_ms();
}

bool has_free_slot(std::span<const NodeView> nodes) {
  return std::ranges::any_of(
      nodes, [](const NodeView& it) { return it.linked && !it.drained && it.free() > 0; });
}

// One walk through the queue. The pool only shrinks as jobs take or claim their part, so what did
// not fit will not fit later in the walk, and neither will the same with a longer time limit.
class Pass {
 public:
  Pass(Pool pool, Time now, Backlog ahead) : pool_(std::move(pool)), now_(now) {
    result.backlog = std::move(ahead);
  }

  void consider(size_t index, const Candidate& candidate) {
    if (candidate.count == 0) return keep_place(candidate);
    const Refusal* refusal = shortcut(candidate);
    for (uint32_t started = 0; refusal == nullptr && started < candidate.count; ++started)
      refusal = try_to_start(index, candidate, candidate.has_waited || started > 0);
    if (refusal == nullptr) return;
    static const std::string vague = fmt::format("waiting behind {} jobs or more", far_back);
    const bool is_far_back = result.backlog.jobs++ >= far_back && refusal->is_for_room;
    const std::string& reason = is_far_back ? vague : refusal->reason;
    if (reason != candidate.reason || refusal->is_for_slots != candidate.waits_for_slots)
      result.delays.push_back({index, reason, refusal->is_for_slots});
  }

  Schedule result;

 private:
  struct Refusal {
    std::string reason;
    bool is_for_slots = false;
    bool is_for_room = false;  // as opposed to a node that is away
    std::optional<uint64_t>
        holds_from;  // for the same demand, with this time limit or a longer one
  };

  Claims& claims() { return result.backlog.claims; }

  void keep_place(const Candidate& candidate) {
    const Decision decision = place(candidate.spec->demand(), pool_.nodes, true);
    Wait wait;
    if (const auto* const placement = std::get_if<wire::Placement>(&decision)) {
      for (const auto& place : placement->nodes()) wait.wanted.push_back(place.node());
    } else {
      wait = std::get<Wait>(decision);
    }
    claims().add(candidate.job, candidate.spec->demand(), wait, pool_.nodes, {});
  }

  // Null while a job is worth placing.
  const Refusal* shortcut(const Candidate& candidate) {
    if (!candidate.waits_for_slots || claims().empty() || result.backlog.jobs <= always_placed)
      return nullptr;
    const uint64_t limit = time_limit_of(*candidate.spec);
    if (no_slot_.holds_from && limit >= *no_slot_.holds_from) return &no_slot_;
    const bool is_far_back = result.backlog.jobs >= far_back;
    if (is_far_back && limit <= finds_a_slot_up_to_) return nullptr;
    if (!has_free_slot(pool_.nodes)) {
      no_slot_ = {behind(*claims().first_on({})), true, true, 0};
    } else if (!is_far_back) {
      return nullptr;
    } else if (!has_free_slot(claims().left_of(pool_.nodes, end_if_begun(*candidate.spec, now_)))) {
      no_slot_ = {"", true, true, limit};
    } else {
      finds_a_slot_up_to_ = limit;
      return nullptr;
    }
    return &no_slot_;
  }

  // Null if it starts.
  const Refusal* try_to_start(size_t index, const Candidate& candidate, bool has_waited) {
    const wire::JobSpec& spec = *candidate.spec;
    Refusal& known = refusals_[has_waited ? 1 : 0][candidate.demand_key];
    if (known.holds_from && time_limit_of(spec) >= *known.holds_from) return &known;
    Decision decision = decide(spec, pool_, claims(), has_waited, now_);
    if (const auto* const wait = std::get_if<Wait>(&decision)) {
      const size_t claimed = claims().size();
      claims().add(candidate.job, spec.demand(), *wait, pool_.nodes, pool_.tenants);
      known = {wait->reason, wait->is_for_slots, !wait->wanted.empty()};
      // After a claim, the next one has another reason.
      if (claims().size() == claimed)
        known.holds_from = claims().has_gap() ? time_limit_of(spec) : 0;
      return &known;
    }
    result.starts.push_back({index, std::get<wire::Placement>(std::move(decision))});
    const wire::Placement& placement = result.starts.back().placement;
    occupy(pool_.nodes, placement);
    finds_a_slot_up_to_ = 0;
    if (const auto ends = end_if_begun(spec, now_)) {
      pool_.tenants.insert(std::ranges::upper_bound(pool_.tenants, *ends, {}, &Tenant::ends),
                           {&placement, *ends});
    }
    return nullptr;
  }

  Pool pool_;
  Time now_;
  Refusal no_slot_;
  uint64_t finds_a_slot_up_to_ = 0;
  std::array<std::unordered_map<size_t, Refusal>, 2> refusals_;  // by has_waited, then by demand
};

}  // namespace

Schedule schedule(std::span<const Candidate> queue, Pool pool, Time now, Backlog ahead) {
  Pass pass(std::move(pool), now, std::move(ahead));
  for (size_t index = 0; index < queue.size(); ++index) {
    try {
      pass.consider(index, queue[index]);
    } catch (const Error& error) {  // its nodes have been removed since it was submitted
      pass.result.rejections.push_back({index, error});
    }
  }
  return std::move(pass.result);
}

size_t demand_key(const wire::JobSpec& spec) {
  return std::hash<std::string>()(
      fmt::format("{} {} {}", spec.is_script(), spec.mpi(), spec.demand().SerializeAsString()));
}

Decision decide(const wire::JobSpec& spec, const Pool& pool, const Claims& claims, bool has_waited,
                Time now) {
  Decision alone = place_for_launcher(spec, pool.nodes, has_waited);
  if (claims.empty()) return alone;
  if (auto* const wait = std::get_if<Wait>(&alone)) {
    const auto ahead = wait->wanted.empty() ? std::nullopt : claims.first_on(wait->wanted);
    if (ahead && wait->is_for_slots) wait->reason = behind(*ahead);
    return alone;
  }
  Decision decision =
      place_for_launcher(spec, claims.left_of(pool.nodes, end_if_begun(spec, now)), has_waited);
  if (auto* const wait = std::get_if<Wait>(&decision)) {
    const uint64_t ahead = claims.first_on(wait->wanted).value_or(0);
    wait->reason = wait->is_for_slots ? behind(ahead)
                                      : "what it needs is kept for job " + wire::job_label(ahead);
    if (claims.has_gap()) wait->reason += "; with a short enough -t it could go first";
  }
  return decision;
}

std::optional<Time> end_if_begun(const wire::JobSpec& spec, Time began) {
  if (spec.time_limit_ms() == 0) return std::nullopt;
  return began + Millis(spec.time_limit_ms() + wire::stop_on_request().grace_ms());
}

}  // namespace beo::controller

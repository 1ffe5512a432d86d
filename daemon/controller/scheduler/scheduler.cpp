#include "daemon/controller/scheduler/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/schedule/resources.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

// So many waiting jobs are placed on each pass. The rest of a long queue wait behind them.
constexpr int backfill_depth = 200;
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

// One walk through the queue, in which the pool shrinks as jobs take or claim their part.
class Pass {
 public:
  Pass(Pool pool, Time now) : pool_(std::move(pool)), now_(now) {}

  void consider(size_t index, const Candidate& candidate) {
    if (candidate.count == 0) return keep_place(candidate);
    const auto delay = [&](const std::string& reason, bool is_for_slots) {
      if (reason != candidate.reason || is_for_slots != candidate.waits_for_slots)
        result.delays.push_back({index, reason, is_for_slots});
    };
    if (const std::string* const reason = candidate.waits_for_slots ? reason_to_skip() : nullptr)
      return delay(*reason, true);
    for (uint32_t started = 0; started < candidate.count; ++started) {
      if (const auto wait = try_to_start(index, candidate, candidate.has_waited || started > 0)) {
        ++waiting_;
        return delay(wait->reason, wait->is_for_slots);
      }
    }
  }

  Schedule result;

 private:
  // Why the last request could not be placed. Queues often hold many identical requests, so this
  // saves placing each again while the free resources stay the same.
  struct CachedRefusal {
    std::string request_key;
    Wait wait;
  };

  void keep_place(const Candidate& candidate) {
    const Decision decision = place(candidate.spec->demand(), pool_.nodes, true);
    Wait wait;
    if (const auto* const placement = std::get_if<wire::Placement>(&decision)) {
      for (const auto& place : placement->nodes()) wait.wanted.push_back(place.node());
    } else {
      wait = std::get<Wait>(decision);
    }
    result.claims.add(candidate.job, candidate.spec->demand(), wait, pool_.nodes, {});
    last_refusal_.reset();
  }

  // Null while a job that wants slots is worth placing. Far back the reason names no job, or each
  // start would be news for the whole queue.
  const std::string* reason_to_skip() {
    static const std::string far_back =
        fmt::format("waiting for slots behind {} jobs or more", backfill_depth);
    if (result.claims.empty() || waiting_ <= always_placed) return nullptr;
    if (waiting_ + skipped_ >= backfill_depth) return &far_back;
    if (!has_free_slot_) {
      has_free_slot_ = std::ranges::any_of(pool_.nodes, [](const NodeView& it) {
        return it.linked && !it.drained && it.free() > 0;
      });
    }
    if (*has_free_slot_) return nullptr;
    ++skipped_;
    if (behind_the_first_.empty()) behind_the_first_ = behind(*result.claims.first_on({}));
    return &behind_the_first_;
  }

  // Nothing if it starts.
  std::optional<Wait> try_to_start(size_t index, const Candidate& candidate, bool has_waited) {
    const wire::JobSpec& spec = *candidate.spec;
    std::string request_key = fmt::format("{} {} {}", has_waited, spec.time_limit_ms(),
                                          spec.demand().SerializeAsString());
    if (last_refusal_ && last_refusal_->request_key == request_key) return last_refusal_->wait;
    last_refusal_.reset();
    Decision decision = decide(spec, pool_, result.claims, has_waited, now_);
    if (const auto* const wait = std::get_if<Wait>(&decision)) {
      const size_t claimed = result.claims.size();
      result.claims.add(candidate.job, spec.demand(), *wait, pool_.nodes, pool_.tenants);
      if (result.claims.size() == claimed)
        last_refusal_ = {std::move(request_key), {wait->reason, {}, wait->is_for_slots}};
      return *wait;
    }
    result.starts.push_back({index, std::get<wire::Placement>(std::move(decision))});
    const wire::Placement& placement = result.starts.back().placement;
    occupy(pool_.nodes, placement);
    has_free_slot_.reset();
    if (const auto ends = end_if_begun(spec, now_)) {
      pool_.tenants.insert(std::ranges::upper_bound(pool_.tenants, *ends, {}, &Tenant::ends),
                           {&placement, *ends});
    }
    return std::nullopt;
  }

  Pool pool_;
  Time now_;
  int waiting_ = 0;
  int skipped_ = 0;
  std::optional<bool> has_free_slot_;
  std::string behind_the_first_;
  std::optional<CachedRefusal> last_refusal_;
};

}  // namespace

Schedule schedule(std::span<const Candidate> queue, Pool pool, Time now) {
  Pass pass(std::move(pool), now);
  for (size_t index = 0; index < queue.size(); ++index) {
    try {
      pass.consider(index, queue[index]);
    } catch (const Error& error) {  // its nodes have been removed since it was submitted
      pass.result.rejections.push_back({index, error});
    }
  }
  return std::move(pass.result);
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

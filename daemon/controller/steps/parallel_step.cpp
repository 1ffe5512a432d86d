#include "daemon/controller/steps/parallel_step.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/jobs/retry.h"
#include "daemon/controller/jobs/transitions.h"
#include "daemon/controller/steps/step_spec.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

// Steps have shorter deadlines of their own, with better explanations.
constexpr std::chrono::seconds time_to_launch{60};

}  // namespace

ParallelStep::ParallelStep(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around,
                           Time now)
    : Step(job, spec, around),
      hub_(job_.placement().nodes_size(), std::bind_front(&ParallelStep::send_pmi, this)),
      launch_deadline_(now + time_to_launch) {
  evidence_.is_of_mpirun = wire::runs_mpirun(spec_);
  job_.clear_exits();  // the steps will tell them again
}

void ParallelStep::start() {
  for (const Part& part : parts_) brief(part);
}

// Gives a step every order that it may have missed.
void ParallelStep::brief(const Part& part) {
  wire::ToStep order;
  if (stop_) {
    *order.mutable_stop() = *stop_;
    send(part, order);
  } else if (job_.launched()) {
    send_go(part);
  } else {
    *order.mutable_start() = spec_for(part);
    send(part, order);
  }
  if (part.place == nullptr) return;
  for (const auto& [number, world] : worlds_.spawned()) send_world(index_of(part), world);
  hub_.brief(index_of(part));
  for (const auto& [number, end] : ended_proxies_) {
    if (runs_the_script(part)) send_proxy_end(end);
  }
  send_expectation(part);
  for (const auto& [number, proxy] : proxies_) {
    if (proxy.node() == part.node) send_proxy(part, proxy);
  }
}

void ParallelStep::send_go(const Part& part) {
  wire::ToStep order;
  order.set_go(true);
  order.set_master_port(job_.master_port());
  send(part, order);
}

bool ParallelStep::runs_the_script(const Part& part) const {
  return spec_.is_script() && part.place == &job_.placement().nodes(0);
}

void ParallelStep::send_proxy_end(const wire::ProxyEnd& end) {
  wire::ToStep order;
  *order.mutable_proxy_end() = end;
  send(*find(job_.placement().nodes(0).node(), wire::RANKS), order);
}

void ParallelStep::renew_leases(Time now) {
  const Millis lease = lease_of(spec_, settings_);
  if (lease == Millis(0) || now < next_renewal_) return;
  next_renewal_ = now + std::min<Millis>(lease / 8, Millis(1000));
  wire::ToStep order;
  order.set_renew(true);
  for (const Part& part : parts_) send(part, order);
}

void ParallelStep::send_expectation(const Part& part) {
  if (!expectation_ || part.place == nullptr || job_.launched()) return;
  wire::ToStep order;
  *order.mutable_expectation() = *expectation_;
  send(part, order);
}

void ParallelStep::send_proxy(const Part& part, const wire::Proxy& proxy) {
  const Node* const node = roster_.find(part.node);
  if (node == nullptr) return;
  std::vector<std::string> argv(proxy.argv().begin(), proxy.argv().end());
  hydra::set_head_address(argv, node->head_address);
  open_mpi::set_head_address(argv, node->head_address);
  wire::ToStep order;
  order.mutable_proxy()->set_number(proxy.number());
  order.mutable_proxy()->mutable_argv()->Assign(argv.begin(), argv.end());
  send(part, order);
}

void ParallelStep::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                               bool rebooted, Time now) {
  for (const wire::Role role : {wire::CHECKS, wire::RANKS}) {
    Part* const part = find(node, role);
    if (part == nullptr || part->is_settled()) continue;
    launch_deadline_ = now + time_to_launch;
    if (is_among(*part, steps) || !(rebooted || job_.launched() || part->answered || stop_)) {
      brief(*part);
    } else if (rebooted) {
      lose(*part, Error("{host} was lost: it rebooted while the job ran"));
    } else if (stop_ && !job_.launched()) {
      part->lost = true;  // it never had the order to start
    } else {
      lose(*part, Error("the job's step on {host} was killed"));
    }
  }
  advance();
}

void ParallelStep::on_news(const std::string& node, const wire::FromStep& news, Time now) {
  if (!expects(node, news.id())) return;
  Part& part = *find(node, news.id().role());
  if (news.has_gone()) on_gone(part, news.gone());
  if (part.done) return;
  if (news.has_event()) {
    on_event(part, news.event(), now - Millis(news.now_ms() - news.event().time_ms()));
  }
  if (news.has_pmi() && part.place != nullptr && job_.launched()) on_pmi(part, news.pmi());
  advance();
}

void ParallelStep::on_event(Part& part, const wire::StepEvent& event, Time time) {
  switch (event.event_case()) {
    case wire::StepEvent::kRefusal:
      if (!part.answered)
        evidence_.refusals.push_back({part.node, wire::to_error(event.refusal())});
      job_.set_was_refused(true);
      // Without the head's step the others never answer.
      doomed_ = doomed_ || part.place == nullptr;
      [[fallthrough]];
    case wire::StepEvent::kReady:
      part.answered = true;
      if (event.master_port() != 0) job_.set_master_port(event.master_port());
      break;
    case wire::StepEvent::kProxyEnd:
      send_proxy_end(ended_proxies_[event.proxy_end().number()] = event.proxy_end());
      if (evidence_.is_of_mpirun && !event.proxy_end().failure().empty())
        evidence_.breakdowns.push_back({{part.node, Error(event.proxy_end().failure())}, time});
      break;
    case wire::StepEvent::kWantsProxy:
      if (const Part* const target = find(event.wants_proxy().node(), wire::RANKS);
          target != nullptr && runs_the_script(part)) {
        send_proxy(*target, proxies_[event.wants_proxy().number()] = event.wants_proxy());
      }
      break;
    case wire::StepEvent::kExpectation:
      if (part.place != nullptr || expectation_) break;
      expectation_ = event.expectation();
      for (const Part& other : parts_) send_expectation(other);
      break;
    case wire::StepEvent::kStarted:
      on_started(part, event.started());
      break;
    case wire::StepEvent::kExit:
      on_exit(part, event.exit(), time);
      break;
    case wire::StepEvent::kLeftovers:
      part.leftovers = event.leftovers();
      break;
    case wire::StepEvent::kEndedLeftovers:
      evidence_.ended_leftovers.push_back({part.node, wire::to_error(event.ended_leftovers())});
      job_.set_is_final(true);  // another attempt would do all the work again, and end the same
      break;
    case wire::StepEvent::kTimedOut:
      decide(timed_out(Millis(spec_.time_limit_ms())));
      break;
    case wire::StepEvent::kBreakdown:
      evidence_.breakdowns.push_back({{part.node, wire::to_error(event.breakdown())}, time});
      doomed_ = true;
      break;
    case wire::StepEvent::kDone:
      part.done = true;
      doomed_ = true;  // if we did not stop it, a controller before us did
      part.stuck = event.done().stuck();
      break;
    case wire::StepEvent::EVENT_NOT_SET:
      break;
  }
}

void ParallelStep::on_exit(const Part& part, const wire::RankExit& exit, Time time) {
  const bool its_own = part.place != nullptr && std::ranges::count(part.place->ranks(), exit.rank(),
                                                                   &wire::RankPlace::rank) > 0;
  if (!its_own || !exited_.insert(exit.rank()).second) return;
  wire::RankExit& kept = evidence_.exits.emplace_back(TimedExit{exit, time}).exit;
  kept.set_was_awaited(worlds_.awaits(job_, exit));
  job_.add_exits()->CopyFrom(kept);
  job_.mutable_exits()->rbegin()->clear_last_lines();
  doomed_ = doomed_ || ends_the_job(kept);
}

void ParallelStep::on_pmi(const Part& part, const wire::PmiMessage& message) {
  try {
    hub_.take(index_of(part), message);
    if (message.has_progress()) on_progress(message.progress());
  } catch (const Error& error) {
    if (!stop_) decide(failed_to_run(error));
  }
  if (message.request().has_spawn()) on_spawn(index_of(part), message.request());
}

// From now on, a rank that has left without that program is one that the others wait for in vain.
void ParallelStep::on_progress(const wire::Progress& progress) {
  if (!worlds_.note(job_, progress)) return;
  for (TimedExit& timed : evidence_.exits) {
    timed.exit.set_was_awaited(worlds_.awaits(job_, timed.exit));
    doomed_ = doomed_ || ends_the_job(timed.exit);
  }
}

// Every node is told of the new world, since its ranks may connect to it.
void ParallelStep::on_spawn(uint32_t asker, const wire::PmiRequest& request) {
  wire::PmiMessage message;
  wire::PmiAnswer& answer = *message.mutable_answer();
  answer.set_id(request.id());
  try {
    const uint32_t known = Worlds::made_by(job_, asker, request.id());
    answer.set_world(known != 0 ? known : add_world(asker, request));
    if (worlds_.describe(job_, answer.world(), request.spawn())) {
      for (int node = 0; node < job_.placement().nodes_size(); ++node)
        send_world(node, worlds_.spawned().at(answer.world()));
    }
  } catch (const Error& error) {
    answer.set_failure(error.what());
    *answer.mutable_parent() = request.spawn().parent();
  }
  if (!request.is_answered()) send_pmi(asker, message);
}

uint32_t ParallelStep::add_world(uint32_t asker, const wire::PmiRequest& request) {
  if (stop_) throw Error("the job is ending");
  const wire::Job grown = Worlds::with_spawn(job_, asker, request, exited_);
  if (!outbox_.save(grown, true)) throw Error("the job's record cannot be written on the head");
  // Node by node, since the parts point into the placement.
  wire::Placement& placement = *job_.mutable_placement();
  for (int node = 0; node < placement.nodes_size(); ++node)
    *placement.mutable_nodes(node) = grown.placement().nodes(node);
  placement.set_ranks(grown.placement().ranks());
  *job_.mutable_spawns() = grown.spawns();
  outbox_.announce(job_);
  return job_.spawns_size();
}

void ParallelStep::send_world(uint32_t node, const wire::World& world) {
  wire::PmiMessage message;
  *message.mutable_world() = world;
  send_pmi(node, message);
}

void ParallelStep::send_pmi(uint32_t node, const wire::PmiMessage& message) {
  wire::ToStep order;
  *order.mutable_pmi() = message;
  send(part_of(node), std::move(order));
}

void ParallelStep::lose(Part& part, const Error& why) {
  part.lost = true;
  decide(refused({{part.node, why}}));
}

// Once the result is decided, nobody waits long for a node that is down. It cleans up on its
// return.
void ParallelStep::tick(Time now) {
  std::vector<HostError> silent;
  std::vector<HostError> slow;
  std::vector<std::string> down;
  const Millis allowed(job_.has_outcome() ? settings_.down_after_ms() : settings_.lost_after_ms());
  for (Part& part : parts_) {
    if (part.is_settled()) continue;
    const Node* const node = roster_.find(part.node);
    if (node == nullptr || (!node->linked && now - node->heard >= allowed)) {
      part.lost = part.out_of_reach = true;
      silent.push_back({part.node, silent_for(allowed)});
    } else if (!node->linked) {
      if (now - node->heard >= Millis(settings_.down_after_ms())) down.push_back(part.node);
      launch_deadline_ = now + time_to_launch;
    } else if (!part.answered) {
      slow.push_back({part.node, Error("the launch did not get ready on {host}")});
    }
  }
  if (!silent.empty()) decide(refused(silent));
  if (!slow.empty() && !job_.launched() && now >= launch_deadline_) decide(refused(slow));
  // Most leftovers are gone in a moment, and not worth a word.
  if (have_ranks_ended() && !ranks_ended_at_) ranks_ended_at_ = now;
  const bool lingers = !stop_ && ranks_ended_at_ && now >= *ranks_ended_at_ + Millis(1000);
  tell_why_it_waits(down, lingers ? what_is_left() : "");
  renew_leases(now);
  advance();
}

void ParallelStep::cancel(const std::string& reason, bool at_once) {
  const bool may_restart = !job_.is_final() && spec_.restarts() != 0;
  job_.set_is_final(true);
  if (stop_ && may_restart && !wire::has_ended(job_)) outbox_.save(job_, true);
  if (!stop_) {  // otherwise it is ending already, for a reason that stands
    decide(cancelled(reason));
    advance();
  }
  if (at_once) stop(wire::stop_at_once());
  enter_stopping();
  if (outbox_.awaits_room(job_.id())) outbox_.announce(job_);  // its output is given up
}

// A script that has not waited for a job cannot have dealt with its failure.
void ParallelStep::on_child_ended(const wire::Job& child) {
  const bool is_heard =
      awaited_children_.erase(child.id()) != 0 || child.state() == wire::CANCELLED;
  if (child.state() != wire::SUCCEEDED && !wire::is_task(child.id()) &&
      (have_ranks_ended() || !is_heard))
    unheard_failures_[child.id()] = failed_with(child);
  advance();
}

void ParallelStep::on_child_awaited(uint64_t child) {
  if (have_ranks_ended()) return;
  unheard_failures_.erase(child);
  if (children_.contains(child)) awaited_children_.insert(child);
}

// Empty if the job is not held up by what its ranks have started.
std::string ParallelStep::what_is_left() const {
  if (!have_ranks_ended()) return "";
  if (!children_.empty())
    return "the script has ended; waiting for its job " + wire::job_label(*children_.begin());
  for (const Part& part : parts_) {
    if (!part.leftovers.empty())
      return fmt::format("its ranks have ended; waiting for {} on {}, left in the background",
                         part.leftovers, part.node);
  }
  return "";
}

void ParallelStep::advance() {
  if (!stop_) steer();
}

void ParallelStep::steer() {
  if (job_.has_outcome()) return stop(wire::stop_on_request());
  if (doomed_) return stop(wire::stop_after_failure());
  if (have_ranks_ended() && what_is_left().empty()) {
    if (unheard_failures_.empty()) return stop(wire::stop_after_success());
    decide(unheard_failures_.begin()->second);
    return stop(wire::stop_on_request());
  }
  // Waiting for every answer lets one message name all the nodes that share a problem.
  if (job_.launched() || !std::ranges::all_of(parts_, &Part::answered)) return;
  if (!evidence_.refusals.empty()) {
    decide(refused(evidence_.refusals));
    return stop(wire::stop_at_once());
  }
  enter(job_, wire::RUNNING);
  job_.set_launched(true);
  if (!outbox_.save(job_, false)) {
    job_.set_launched(false);
    decide(failed_to_run(
        Error("its record cannot be written on the head", "free some disk space there")));
    return stop(wire::stop_at_once());
  }
  if (parts_[0].place == nullptr) {
    send_release(parts_[0]);
    parts_[0].lost = true;
  }
  for (const Part& part : parts_) send_go(part);
  outbox_.announce(job_);
}

void ParallelStep::stop(const wire::Stop& how) {
  stop_ = how;
  for (const Part& part : parts_) brief(part);
  how.success() ? enter(job_, wire::COMPLETING) : enter_stopping();
}

wire::Outcome ParallelStep::verdict() const { return judge(job_.placement(), evidence_); }

}  // namespace beo::controller

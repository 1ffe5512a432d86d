#include "daemon/controller/rank_run.h"

#include <algorithm>

#include "daemon/controller/retry.h"
#include "daemon/controller/step_spec.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/problem.h"
#include "lib/wire/stop_times.h"

namespace beo::controller {
namespace {

// Steps have shorter deadlines of their own, with better explanations.
constexpr std::chrono::seconds time_to_launch{60};

}  // namespace

RankRun::RankRun(wire::Job job, wire::JobSpec spec, const Surroundings& around, Time now)
    : Run(std::move(job), std::move(spec), around), launch_deadline_(now + time_to_launch) {
  job_.clear_exits();  // the steps will tell them again
  if (job_.has_outcome()) stop_ = wire::stop_on_request();
}

void RankRun::start() {
  for (const Part& part : parts_) brief(part);
}

// Gives a step every order that it may have missed.
void RankRun::brief(const Part& part) {
  wire::ToStep order;
  if (evidence_.has_spawned && part.place == nullptr) {
    order.set_has_spawned(true);
    send(part, order);
  }
  if (stop_) {
    if (part.place == nullptr && !stop_->success() && !ranks_are_over_) return;
    *order.mutable_stop() =
        part.place == nullptr && !stop_->success() ? wire::stop_at_once() : *stop_;
    return send(part, order);
  }
  if (job_.launched()) {
    send_go(part);
  } else {
    *order.mutable_start() = spec_for(part);
    send(part, order);
  }
  for (const auto& [number, end] : ended_proxies_) {
    if (starts_proxies(part)) send_proxy_end(end);
  }
  send_expectation(part);
  for (const auto& [number, proxy] : proxies_) {
    if (part.place != nullptr && proxy.node() == part.node) send_proxy(part, proxy);
  }
}

void RankRun::send_go(const Part& part) {
  wire::ToStep order;
  order.set_go(true);
  order.set_master_port(job_.master_port());
  send(part, order);
}

bool RankRun::starts_proxies(const Part& part) const {
  return spec_.is_script() ? part.place == &job_.placement().nodes(0) : part.place == nullptr;
}

void RankRun::send_proxy_end(const wire::ProxyEnd& end) {
  wire::ToStep order;
  *order.mutable_proxy_end() = end;
  send(*find(job_.placement().nodes(0).node(), wire::RANKS), order);
}

void RankRun::renew_leases(Time now) {
  const Millis lease = lease_of(spec_, settings_);
  if (lease == Millis(0) || now < next_renewal_) return;
  next_renewal_ = now + std::min<Millis>(lease / 8, Millis(1000));
  wire::ToStep order;
  order.set_renew(true);
  for (const Part& part : parts_) send(part, order);
}

void RankRun::send_expectation(const Part& part) {
  if (!expectation_ || part.place == nullptr || job_.launched()) return;
  wire::ToStep order;
  *order.mutable_expectation() = *expectation_;
  send(part, order);
}

void RankRun::send_proxy(const Part& part, const wire::Proxy& proxy) {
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

void RankRun::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                          bool rebooted, Time now) {
  for (const wire::Role role : {wire::MPIRUN, wire::RANKS}) {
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

void RankRun::on_news(const std::string& node, const wire::FromStep& news, Time now) {
  if (!expects(node, news.id())) return;
  Part& part = *find(node, news.id().role());
  if (news.has_gone()) on_gone(part, news.gone());
  if (part.done) return;
  if (news.has_event()) {
    on_event(part, news.event(), now - Millis(news.now_ms() - news.event().time_ms()));
  }
  advance();
}

void RankRun::on_event(Part& part, const wire::StepEvent& event, Time time) {
  switch (event.event_case()) {
    case wire::StepEvent::kRefusal:
      if (!part.answered)
        evidence_.refusals.push_back({part.node, wire::to_error(event.refusal())});
      job_.set_was_refused(true);
      if (!first_refusal_) first_refusal_ = time;
      // Without the head's step the others never answer.
      doomed_ = doomed_ || part.place == nullptr;
      [[fallthrough]];
    case wire::StepEvent::kReady:
      part.answered = true;
      if (event.master_port() != 0) job_.set_master_port(event.master_port());
      break;
    case wire::StepEvent::kProxyEnd:
      send_proxy_end(ended_proxies_[event.proxy_end().number()] = event.proxy_end());
      break;
    case wire::StepEvent::kWantsProxy:
      if (const Part* const target = find(event.wants_proxy().node(), wire::RANKS);
          target != nullptr && starts_proxies(part)) {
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
    case wire::StepEvent::kHasSpawned:
      if (!std::exchange(evidence_.has_spawned, true)) brief(parts_[0]);
      break;
    case wire::StepEvent::kMpiStarted:
      note_mpi_started();
      break;
    case wire::StepEvent::kExit:
      on_exit(part, event.exit(), time);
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

void RankRun::on_exit(const Part& part, const wire::RankExit& exit, Time time) {
  const bool its_own = part.place != nullptr && std::ranges::count(part.place->ranks(), exit.rank(),
                                                                   &wire::RankPlace::rank) > 0;
  if (!its_own || !exited_.insert(exit.rank()).second) return;
  evidence_.exits.push_back({exit, time});
  job_.add_exits()->CopyFrom(exit);
  job_.mutable_exits()->rbegin()->clear_last_lines();
  doomed_ = doomed_ || ends_the_job(exit, evidence_.mpi_started);
  if (exit.phase() != wire::BEFORE_INIT) note_mpi_started();
}

// From now on, a rank that left without MPI_Init is one that the others wait for in vain.
void RankRun::note_mpi_started() {
  if (std::exchange(evidence_.mpi_started, true)) return;
  for (const auto& timed : evidence_.exits) doomed_ = doomed_ || ends_the_job(timed.exit, true);
}

void RankRun::lose(Part& part, const Error& why) {
  part.lost = true;
  const bool no_longer_needed = part.place == nullptr && exited_.size() == job_.placement().ranks();
  if (!no_longer_needed) decide(refused({{part.node, why}}));
}

// Once the result is decided, nobody waits long for a node that is down. It cleans up on its
// return.
void RankRun::tick(Time now) {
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
  // Open MPI starts no stub until every node has its proxy, so the others might never answer.
  if (first_refusal_ && open_mpi::is_launcher(spec_.mpirun()) &&
      now >= *first_refusal_ + Millis(1000))
    decide(refused(evidence_.refusals));
  if (!slow.empty() && !job_.launched() && now >= launch_deadline_) decide(refused(slow));
  tell_of_absence(down);
  renew_leases(now);
  advance();
}

void RankRun::cancel(const std::string& reason, bool at_once) {
  const bool may_restart = !job_.is_final() && spec_.restarts() != 0;
  job_.set_is_final(true);
  if (stop_ && may_restart) outbox_.save(job_, true);
  if (!stop_) {  // otherwise it is ending already, for a reason that stands
    decide(cancelled(reason));
    advance();
  }
  if (at_once) stop(wire::stop_at_once());
  mark_as_ending();
}

void RankRun::advance() {
  if (!stop_) steer();
  // mpirun goes last: a rank that is saving its work needs it to get through MPI_Finalize.
  const auto is_busy = [](const Part& part) { return part.place != nullptr && !part.is_settled(); };
  if (!stop_ || ranks_are_over_ || std::ranges::any_of(parts_, is_busy)) return;
  ranks_are_over_ = true;
  if (parts_[0].place == nullptr) brief(parts_[0]);
}

void RankRun::steer() {
  if (job_.has_outcome()) return stop(wire::stop_on_request());
  if (doomed_) return stop(wire::stop_after_failure());
  if (exited_.size() == job_.placement().ranks()) return stop(wire::stop_after_success());
  // Waiting for every answer lets one message name all the nodes that share a problem.
  if (job_.launched() || !std::ranges::all_of(parts_, &Part::answered)) return;
  if (!evidence_.refusals.empty()) {
    decide(refused(evidence_.refusals));
    return stop(wire::stop_at_once());
  }
  job_.set_launched(true);
  if (!outbox_.save(job_, false)) {
    job_.set_launched(false);
    decide(failed_to_run(
        Error("its record cannot be written on the head", "free some disk space there")));
    return stop(wire::stop_at_once());
  }
  if (parts_[0].place == nullptr && !has_head_step(job_, spec_)) {
    send_release(parts_[0]);
    parts_[0].lost = true;
  }
  for (const Part& part : parts_) send_go(part);
}

void RankRun::stop(const wire::Stop& how) {
  stop_ = how;
  for (const Part& part : parts_) brief(part);
  if (!how.success()) mark_as_ending();
}

wire::Outcome RankRun::verdict() const { return judge(job_.placement(), evidence_); }

}  // namespace beo::controller

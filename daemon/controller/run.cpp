#include "daemon/controller/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/controller/step_spec.h"
#include "lib/base/units.h"
#include "lib/mpi/hydra.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/problem.h"
#include "lib/wire/stop_times.h"

namespace beo::controller {
namespace {

// Steps have shorter deadlines of their own, with better explanations.
constexpr std::chrono::seconds time_to_launch{60};

}  // namespace

Run::Run(wire::Job job, wire::JobSpec spec, const Roster& roster, const wire::Settings& settings,
         Outbox& outbox, Time now)
    : job_(std::move(job)),
      spec_(std::move(spec)),
      roster_(roster),
      settings_(settings),
      outbox_(outbox),
      launch_deadline_(now + time_to_launch) {
  if (has_head_step(job_, spec_)) parts_.push_back({roster.head().name()});
  for (const auto& place : job_.placement().nodes()) parts_.push_back({place.node(), &place});
  for (size_t i = 0; i < parts_.size(); ++i) index_[{parts_[i].node, parts_[i].role()}] = i;
  if (job_.has_outcome()) stop_ = wire::stop_on_request();
}

Run::Part* Run::find(const std::string& node, wire::Role role) {
  const auto found = index_.find({node, role});
  return found == index_.end() ? nullptr : &parts_[found->second];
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

void Run::send(const Part& part, wire::ToStep order) {
  if (part.lost) return;
  *order.mutable_id() = id_of(part);
  outbox_.send(part.node, order);
}

void Run::start() {
  for (const Part& part : parts_) brief(part);
}

// Gives a step every order that it may have missed.
void Run::brief(const Part& part) {
  wire::ToStep order;
  if (stop_) {
    if (part.place == nullptr && !stop_->success() && !ranks_are_over_) return;
    *order.mutable_stop() =
        part.place == nullptr && !stop_->success() ? wire::stop_at_once() : *stop_;
    return send(part, order);
  }
  if (job_.launched()) {
    order.set_go(true);
  } else {
    *order.mutable_start() = step_spec(job_, spec_, part.place, roster_, settings_);
  }
  send(part, order);
  send_expectation(part);
  for (const auto& [number, proxy] : proxies_) {
    if (part.place != nullptr && proxy.node() == part.node) send_proxy(part, proxy);
  }
}

void Run::send_expectation(const Part& part) {
  if (!expectation_ || part.place == nullptr || job_.launched()) return;
  wire::ToStep order;
  *order.mutable_expectation() = *expectation_;
  send(part, order);
}

void Run::send_proxy(const Part& part, const wire::Proxy& proxy) {
  const Node* const node = roster_.find(part.node);
  if (node == nullptr) return;
  std::vector<std::string> argv(proxy.argv().begin(), proxy.argv().end());
  hydra::set_head_address(argv, node->head_address);
  wire::ToStep order;
  order.mutable_proxy()->set_number(proxy.number());
  order.mutable_proxy()->mutable_argv()->Assign(argv.begin(), argv.end());
  send(part, order);
}

void Run::node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                      Time now) {
  for (const wire::Role role : {wire::MPIRUN, wire::RANKS}) {
    Part* const part = find(node, role);
    if (part == nullptr || part->lost || part->done) continue;
    launch_deadline_ = now + time_to_launch;
    const bool alive = std::ranges::any_of(steps, [&](const wire::StepId& id) {
      return id.job() == job_.id() && id.attempt() == job_.attempt() && id.role() == role;
    });
    if (alive || !(rebooted || job_.launched() || part->answered || stop_)) {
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

void Run::on_news(const std::string& node, const wire::FromStep& news, Time now) {
  if (!expects(node, news.id())) return;
  Part& part = *find(node, news.id().role());
  if (news.has_gone()) on_gone(part, news.gone());
  if (part.done) return;
  if (news.has_event()) {
    on_event(part, news.event(), now - Millis(news.now_ms() - news.event().time_ms()));
  }
  advance();
}

void Run::on_event(Part& part, const wire::StepEvent& event, Time time) {
  switch (event.event_case()) {
    case wire::StepEvent::kRefusal:
      if (!part.answered)
        evidence_.refusals.push_back({part.node, wire::to_error(event.refusal())});
      doomed_ =
          doomed_ || part.place == nullptr;  // without the head's step the others never answer
      [[fallthrough]];
    case wire::StepEvent::kReady:
      part.answered = true;
      break;
    case wire::StepEvent::kWantsProxy:
      if (const Part* const target = find(event.wants_proxy().node(), wire::RANKS);
          target != nullptr && part.place == nullptr) {
        send_proxy(*target, proxies_[event.wants_proxy().number()] = event.wants_proxy());
      }
      break;
    case wire::StepEvent::kExpectation:
      if (part.place != nullptr || expectation_) break;
      expectation_ = event.expectation();
      for (const Part& other : parts_) send_expectation(other);
      break;
    case wire::StepEvent::kStarted:
      part.processes = event.started();
      part.processes->set_job(job_.id());
      part.processes->set_node(part.node);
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

void Run::on_exit(const Part& part, const wire::RankExit& exit, Time time) {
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
void Run::note_mpi_started() {
  if (std::exchange(evidence_.mpi_started, true)) return;
  for (const auto& timed : evidence_.exits) doomed_ = doomed_ || ends_the_job(timed.exit, true);
}

void Run::on_gone(Part& part, const wire::Problem& why) {
  part.stuck.clear();
  if (part.done) return;
  lose(part, why.cause().empty() ? Error("the job's step on {host} was killed")
                                 : Error("{host} cannot start it: " + why.cause(), why.fix()));
}

void Run::lose(Part& part, const Error& why) {
  part.lost = true;
  const bool no_longer_needed = part.place == nullptr && exited_.size() == job_.placement().ranks();
  if (!no_longer_needed) decide(refused({{part.node, why}}));
}

void Run::lose_node(const std::string& node, const Error& why) {
  for (Part& part : parts_) {
    if (part.node != node || part.lost) continue;
    wire::ToStep order;
    order.set_release(true);
    send(part, order);
    if (!part.done) lose(part, why);
  }
  advance();
}

// Once the result is decided, nobody waits long for a node that is down. It cleans up on its
// return.
void Run::tick(Time now) {
  std::vector<HostError> silent;
  std::vector<HostError> slow;
  std::vector<std::string> down;
  const Millis allowed(job_.has_outcome() ? settings_.down_after_ms() : settings_.lost_after_ms());
  for (Part& part : parts_) {
    if (part.done || part.lost) continue;
    const Node* const node = roster_.find(part.node);
    if (node == nullptr || (!node->linked && now - node->heard >= allowed)) {
      part.lost = part.out_of_reach = true;
      silent.push_back({part.node, Error("{host} was lost: silent for " + format_duration(allowed),
                                         "check its power and its cable")});
    } else if (!node->linked) {
      if (now - node->heard >= Millis(settings_.down_after_ms())) down.push_back(part.node);
      launch_deadline_ = now + time_to_launch;
    } else if (!part.answered) {
      slow.push_back({part.node, Error("the launch did not get ready on {host}")});
    }
  }
  if (!silent.empty()) decide(refused(silent));
  if (!slow.empty() && !job_.launched() && now >= launch_deadline_) decide(refused(slow));
  tell_of_absence(down);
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

void Run::cancel(const std::string& reason, bool at_once) {
  if (!stop_) {  // otherwise it is ending already, for a reason that stands
    decide(cancelled(reason));
    advance();
  }
  if (at_once) stop(wire::stop_at_once());
  mark_as_ending();
}

void Run::signal(int number) {
  for (const Part& part : parts_) {
    const Node* const node = roster_.find(part.node);
    if (part.place != nullptr && (node == nullptr || !node->linked)) {
      throw Error(part.node + " is down, so no rank was signalled", "try again when it is up");
    }
  }
  if (!job_.launched()) throw Error(fmt::format("job {} has not started its ranks yet", job_.id()));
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

void Run::advance() {
  if (!stop_) steer();
  // mpirun goes last: a rank that is saving its work needs it to get through MPI_Finalize.
  const auto is_busy = [](const Part& part) {
    return part.place != nullptr && !part.done && !part.lost;
  };
  if (!stop_ || ranks_are_over_ || std::ranges::any_of(parts_, is_busy)) return;
  ranks_are_over_ = true;
  if (parts_[0].place == nullptr) brief(parts_[0]);
}

void Run::steer() {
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
  wire::ToStep order;
  if (parts_[0].place == nullptr && !has_head_step(job_, spec_)) {
    order.set_release(true);
    send(parts_[0], order);
    parts_[0].lost = true;
  }
  order.set_go(true);
  for (const Part& part : parts_) send(part, order);
}

void Run::stop(const wire::Stop& how) {
  stop_ = how;
  for (const Part& part : parts_) brief(part);
  if (!how.success()) mark_as_ending();
}

void Run::mark_as_ending() {
  if (job_.ending()) return;
  job_.set_ending(true);
  outbox_.announce(job_);
}

bool Run::is_over() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.done || part.lost; });
}

void Run::conclude() {
  if (wire::has_ended(job_)) return;
  if (!job_.has_outcome()) *job_.mutable_outcome() = judge(job_.placement(), evidence_);
  std::string& detail = *job_.mutable_outcome()->mutable_detail();
  const auto add = [&](const std::string& line) { detail += (detail.empty() ? "" : "\n") + line; };
  std::vector<std::string> absent;
  for (const Part& part : parts_) {
    if (part.out_of_reach) absent.push_back(part.node);
    if (!part.stuck.empty())
      add(fmt::format("on {}, {}; its slots stay taken until it ends", part.node, part.stuck));
  }
  if (!absent.empty())
    add("any rank still running on " + fold_hosts(absent) + " will be ended when it is back");
  job_.clear_wait_reason();
  job_.set_state(job_.outcome().state());
  outbox_.stamp(job_);
}

void Run::release() {
  wire::ToStep order;
  order.set_release(true);
  for (const Part& part : parts_) send(part, order);
}

}  // namespace beo::controller

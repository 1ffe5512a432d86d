#include "daemon/controller/steps/exec_step.h"

#include "daemon/controller/jobs/transitions.h"
#include "daemon/controller/steps/verdict.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::controller {
namespace {

Error down_all_along() { return Error("not run on {host}: down", "see why: beoctl nodes {hosts}"); }

}  // namespace

ExecStep::ExecStep(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around,
                   std::string password)
    : Step(job, spec, around), turns_(parts_.size()), password_(std::move(password)) {
  if (job_.state() == wire::STARTING) enter(job_, wire::RUNNING);  // no node waits for another
  job_.set_launched(true);
  for (const uint32_t rank : job_.begun()) turns_.at(rank) = {true, true};
  for (const wire::RankExit& exit : job_.exits()) parts_.at(exit.rank()).done = true;
  for (const wire::Miss& miss : job_.misses()) parts_.at(miss.rank()).lost = true;
}

void ExecStep::start() {
  for (Part& part : parts_) {
    if (!roster_.find(part.node)->linked) lose(part, down_all_along());
  }
  advance();
}

void ExecStep::brief(const Part& part) {
  wire::ToStep order;
  if (stop_) {
    *order.mutable_stop() = *stop_;
  } else if (turn_of(part).has_begun) {
    order.set_go(true);
    order.set_password(password_);
  } else {
    *order.mutable_start() = spec_for(part);
  }
  send(part, order);
}

// The record holds every node, so it is written once for all that has happened.
void ExecStep::advance() {
  is_behind_ = false;
  do {
    give_turns();
  } while (!begin_those_ready());
  if (!std::exchange(has_changed_, false)) return;
  outbox_.save(job_, false);
  outbox_.announce(job_);
}

void ExecStep::give_turns() {
  uint32_t busy = 0;
  for (const Part& part : parts_) busy += !part.is_settled() && turn_of(part).is_ordered ? 1 : 0;
  for (Part& part : parts_) {
    if (part.is_settled() || turn_of(part).is_ordered) continue;
    if (stop_) {
      give_up(part, Error("not run on {host}: cancelled before its turn"));
      continue;
    }
    const uint32_t fanout = spec_.exec().fanout();
    const Node* const node = roster_.find(part.node);
    if (node == nullptr || !node->linked || (fanout != 0 && busy >= fanout)) continue;
    turn_of(part).is_ordered = true;
    if (!part.answered) brief(part);
    ++busy;
  }
}

// False if it gave up on them, which frees their turns.
bool ExecStep::begin_those_ready() {
  std::vector<Part*> ready;
  for (Part& part : parts_) {
    const Turn& turn = turn_of(part);
    if (part.answered && turn.is_ordered && !turn.has_begun && !part.is_settled())
      ready.push_back(&part);
  }
  if (ready.empty() || stop_) return true;
  const auto refuse = [&](const Error& why) {
    for (Part* part : ready) give_up(*part, why);
    return false;
  };
  if (spec_.exec().has_password() && password_.empty()) {
    return refuse(Error(
        "not run on {host}: the controller was restarted, and had the only copy of the password",
        "repeat the command with: -w {hosts}"));
  }
  const int before = job_.begun_size();
  for (const Part* part : ready) job_.add_begun(rank_of(*part));
  if (!outbox_.save(job_, true)) {
    job_.mutable_begun()->Truncate(before);
    return refuse(Error("not run on {host}: the job's record cannot be written",
                        "free some disk space on the head"));
  }
  has_changed_ = false;
  for (const Part* part : ready) {
    turn_of(*part).has_begun = true;
    brief(*part);
  }
  outbox_.announce(job_);
  return true;
}

void ExecStep::node_linked(const std::string& node, std::span<const wire::StepId> steps,
                           bool rebooted, Time /*now*/) {
  Part* const part = find(node, wire::RANKS);
  if (part == nullptr || part->is_settled()) return;
  Turn& turn = turn_of(*part);
  // A step that an earlier controller ordered has lost its turn to others, and waits for another.
  if (is_among(*part, steps)) {
    if (turn.is_ordered) brief(*part);
  } else if (!turn.has_begun) {
    turn.is_ordered = part->answered = false;
  } else {
    lose(*part, Error(rebooted ? "{host} rebooted while the command ran"
                               : "the job's step on {host} was killed"));
  }
  advance();
}

void ExecStep::on_news(const std::string& node, const wire::FromStep& news, Time /*now*/) {
  if (!expects(node, news.id())) return;
  Part& part = *find(node, wire::RANKS);
  if (news.has_gone()) on_gone(part, news.gone());
  if (news.has_event() && !part.done) on_event(part, news.event());
  is_behind_ = true;
}

void ExecStep::on_event(Part& part, const wire::StepEvent& event) {
  Turn& turn = turn_of(part);
  if (event.has_ready()) part.answered = true;
  if (event.has_started()) on_started(part, event.started());
  if (event.has_exit()) {
    turn.exit = event.exit();
    turn.exit->set_rank(rank_of(part));
    turn.exit->clear_last_lines();
  }
  if (event.has_refusal() && !turn.trouble) turn.trouble = wire::to_error(event.refusal());
  if (event.has_breakdown() && !turn.trouble) turn.trouble = wire::to_error(event.breakdown());
  if (event.has_done()) {
    part.done = true;
    part.stuck = event.done().stuck();
    record_end(part);
  }
}

void ExecStep::lose(Part& part, const Error& why) {
  part.lost = true;
  if (!turn_of(part).trouble) turn_of(part).trouble = why;
  record_end(part);
}

// An exit stands even if the node is lost right after it, as with `reboot`.
void ExecStep::record_end(const Part& part) {
  const Turn& turn = turn_of(part);
  if (turn.exit && !(turn.exit->victim() && turn.trouble)) {
    *job_.add_exits() = *turn.exit;
  } else {
    wire::Miss& miss = *job_.add_misses();
    miss.set_rank(rank_of(part));
    *miss.mutable_why() = wire::to_problem(turn.trouble.value_or(
        Error(turn.has_begun ? "the command on {host} did not end" : "not run on {host}")));
  }
  has_changed_ = true;
}

// With a fanout of one, the user has said that two must never run at once.
void ExecStep::give_up_on_the_rest(const std::string& lost) {
  for (Part& part : parts_) {
    if (part.is_settled()) continue;
    give_up(part, Error("not run on {host}: its turn was to follow that of " + lost,
                        "when that is over, repeat the command with: -w {hosts}"));
  }
}

void ExecStep::tick(Time now) {
  const Millis down_after(settings_.down_after_ms());
  const Millis allowed = stop_ ? down_after : Millis(settings_.lost_after_ms());
  std::vector<std::string> down;
  for (Part& part : parts_) {
    const Node* const node = roster_.find(part.node);
    if (part.is_settled() || (node != nullptr && node->linked)) continue;
    if (node != nullptr && now - node->heard < allowed) {
      if (now - node->heard >= down_after) down.push_back(part.node);
    } else if (!turn_of(part).has_begun) {
      lose(part, down_all_along());
    } else if (stop_) {
      part.out_of_reach = true;
      lose(part, silent_for(allowed));
    } else {
      const Error why = silent_for(allowed);
      lose(part,
           Error(why.what() + std::string("; the command may still be running there"), why.fix()));
      if (spec_.exec().fanout() == 1) give_up_on_the_rest(part.node);
    }
  }
  tell_why_it_waits(down);
  advance();
}

void ExecStep::cancel(const std::string& reason, bool at_once) {
  job_.set_is_final(true);
  if (outbox_.awaits_room(job_.id()))
    outbox_.announce(job_);  // output that waits for room is given up
  if (is_over()) return;
  decide(cancelled(reason));
  stop_ = at_once ? wire::stop_at_once() : wire::stop_on_request();
  for (const Part& part : parts_) {
    if (!part.is_settled() && turn_of(part).is_ordered) brief(part);
  }
  advance();
}

wire::Outcome ExecStep::verdict() const { return judge_exec(job_, Millis(spec_.time_limit_ms())); }

}  // namespace beo::controller

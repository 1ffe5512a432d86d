#include "tui/feed.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/client/words.h"
#include "lib/wire/job_facts.h"
#include "tui/labels.h"

namespace beo::tui {
namespace {

using namespace std::chrono_literals;

constexpr const char* stopped_words = "The cluster has been stopped; waiting for: beoctl up";
constexpr auto silent_after = 3s;
constexpr Millis time_for_answers{150};
// Asking for the end anew, instead of following, costs the same however fast a job prints.
constexpr Millis log_interval{250};
constexpr uint64_t log_lines_asked = 500;
constexpr uint64_t log_bytes_asked = 64 << 10;

}  // namespace

Feed::Feed(client::Head& head, Model& model, State& state)
    : head_(head), model_(model), state_(state) {
  subscribe(head_.connect(client::Head::Settings::ignored));
}

void Feed::subscribe(client::Connection controller) {
  controller_ = std::move(controller);
  wire::Request request;
  request.mutable_subscribe();
  controller_->send(request);
}

void Feed::hang_up() {
  controller_.reset();
  observers_.clear();
  model_.activities.clear();
  watched_node_.clear();
  observe_at_.reset();
  awaited_topology_.reset();
  subscribed_job_ = awaited_log_ = 0;
}

void Feed::lose(const std::string& why) {
  hang_up();
  model_.outage = why;
  next_try_ = Clock::now() + 1s;
  draw_within(0ms);
}

void Feed::draw_within(Millis delay) {
  draw_at = std::min(draw_at.value_or(Time::max()), Clock::now() + delay);
}

void Feed::tell(std::string message, bool is_bad) {
  state_.message = std::move(message);
  state_.message_is_bad = is_bad;
  message_ends_ = Clock::now() + (is_bad ? 10s : 4s);
  draw_within(0ms);
}

void Feed::arm(Poller& poller) {
  poller.wake_at(next_second_);
  if (!controller_) return poller.wake_at(next_try_);
  poller.on(controller_->socket().fd(), controller_->socket().wanted_events(),
            [this] { receive(); });
  poller.wake_at(observe_at_);
  if (next_log_ > Clock::now()) poller.wake_at(next_log_);
}

void Feed::receive() {
  if (!controller_) return;
  controller_->socket().transfer();
  for (;;) {
    try {
      auto reply = controller_->next();
      if (!reply) break;
      take(*reply);
    } catch (const Error& error) {
      if (model_.overview.nodes().empty()) throw;
      awaited_topology_.reset();
      awaited_log_ = 0;
      tell(first_line(error.what()), true);
    }
  }
  if (controller_->socket().is_open()) return;
  if (controller_->link() && controller_->link()->is_stopped()) return lose(stopped_words);
  const std::string trouble = controller_->link_trouble();
  lose(trouble.empty() ? "The controller has gone away; reconnecting."
                       : "Reconnecting: " + trouble);
}

void Feed::take(wire::Reply& reply) {
  if (reply.has_overview()) return take_overview(*reply.mutable_overview());
  if (reply.has_probe()) return take_activity(*reply.mutable_probe());
  if (reply.has_log()) records_ += reply.log().records();
  if (reply.has_topology() && awaited_topology_) {
    model_.topologies[*std::exchange(awaited_topology_, std::nullopt)] =
        std::move(*reply.mutable_topology());
    draw_within(0ms);
  }
  if (reply.has_end()) {
    log_is_final_ = wire::has_ended(reply.end());
    const bool is_new =
        std::exchange(model_.log_job, std::exchange(awaited_log_, 0)) != reply.end().id();
    if (!is_new && (records_ == shown_records_ || state_.pane(View::job).scroll > 0)) return;
    model_.log = log_lines(shown_records_ = records_);
    draw_within(0ms);
  }
  if (reply.has_nodes() && !reply.nodes().nodes().empty()) {
    const wire::NodeRecord& node = reply.nodes().nodes(0).record();
    tell(node.name() + (node.drained() ? " is drained: it takes no new job. r resumes it."
                                       : " takes jobs again."),
         false);
  }
  if (reply.has_job()) {
    const wire::Job& job = reply.job();
    tell(fmt::format(fmt::runtime(wire::has_ended(job) ? "Job {} has ended: {}."
                                                       : "Job {} was sent the signal."),
                     job.id(), state_of(job)),
         false);
  }
}

void Feed::take_overview(wire::Overview& overview) {
  const bool is_first = model_.overview.nodes().empty() || !model_.outage.empty();
  heard_ = Clock::now();
  model_.outage.clear();
  if (overview.has_finished()) model_.finished = std::move(*overview.mutable_finished());
  model_.overview = std::move(overview);
  observe_at_ = heard_ + (is_first ? 50ms : 0ms);  // the first frame goes before all the probes
  draw_within(is_first || observers_.empty() ? 0ms : time_for_answers);
}

void Feed::take_activity(wire::FromProbe& answer) {
  const auto observer = std::ranges::find(observers_, answer.conversation(),
                                          [](const auto& it) { return it.second.conversation; });
  if (observer == observers_.end()) return;
  const bool is_first = !model_.activities.contains(observer->first) ||
                        model_.activities[observer->first].processes().empty() !=
                            answer.activity().processes().empty();
  observer->second.is_asked = false;
  if (answer.has_activity())
    model_.activities[observer->first] = std::move(*answer.mutable_activity());
  if (is_first) draw_within(50ms);
  if (!answer.has_problem()) return;
  // An agent that is too old to answer is not asked again for a while.
  observer->second.asked = Clock::now() + 10s;
  model_.activities.erase(observer->first);
}

void Feed::observe(bool only_new) {
  std::map<std::string, wire::Observe> wanted;
  for (const wire::JobProcesses& job : model_.overview.processes())
    *wanted[job.node()].add_jobs() = job;
  if (state_.view == View::node) wanted[state_.node()].set_with_processes(true);
  std::erase_if(wanted, [&](const auto& it) {
    return model_.node(it.first) == nullptr || !model_.node(it.first)->linked();
  });

  wire::Request request;
  wire::ToProbe& question = *request.mutable_probe();
  const auto ask = [&](const std::string& node, const Observer& observer) {
    question.set_node(node);
    question.set_conversation(observer.conversation);
    controller_->send(request);
  };
  question.set_close(true);
  std::erase_if(observers_, [&](const auto& it) {
    if (wanted.contains(it.first)) return false;
    ask(it.first, it.second);
    model_.activities.erase(it.first);
    return true;
  });
  const Time now = Clock::now();
  for (auto& [node, what] : wanted) {
    Observer& observer = observers_[node];
    if (observer.conversation == 0) observer.conversation = ++last_conversation_;
    if (observer.is_asked && now - observer.asked > silent_after) model_.activities.erase(node);
    // Too short a time makes the figures jump.
    const bool is_due = (!only_new && now - observer.asked > 700ms) ||
                        (what.with_processes() && !observer.lists_processes);
    if (observer.is_asked || !is_due) continue;
    observer = {observer.conversation, true, what.with_processes(), now};
    *question.mutable_observe() = std::move(what);
    ask(node, observer);
  }
}

void Feed::ask_for_log(uint64_t job, Time now) {
  const bool is_shown = model_.log_job == job;
  if (awaited_log_ != 0 ||
      (is_shown && ((log_is_final_ && records_ == shown_records_) || now < next_log_)))
    return;
  wire::Request request;
  request.mutable_watch()->set_job(wire::job_label(awaited_log_ = job));
  request.mutable_watch()->set_tail_lines(log_lines_asked);
  request.mutable_watch()->set_tail_bytes(log_bytes_asked);
  controller_->send(request);
  records_.clear();
  next_log_ = now + log_interval;
}

void Feed::follow_state(Time now) {
  const wire::NodeInfo* const node =
      state_.view == View::node ? model_.node(state_.node()) : nullptr;
  const std::string name = node == nullptr ? "" : node->record().name();
  wire::Request request;
  const auto observer = observers_.find(name);
  const bool lacks_processes = observer != observers_.end() && !observer->second.lists_processes &&
                               !observer->second.is_asked;
  if (std::exchange(watched_node_, name) != name || lacks_processes) observe(true);
  if (node != nullptr && !awaited_topology_ && node->record().topology().threads() != 0 &&
      (!model_.topologies.contains(name) ||
       model_.topologies[name].threads() != node->record().topology().threads())) {
    request.set_topology(awaited_topology_.emplace(name));
    controller_->send(request);
  }
  const uint64_t job =
      state_.view == View::job && model_.job(state_.job()) != nullptr ? state_.job() : 0;
  if (job == 0) return;
  if (std::exchange(subscribed_job_, job) != job) {
    request.mutable_subscribe()->set_job(job);
    controller_->send(request);
  }
  ask_for_log(job, now);
}

void Feed::tick(Time now) {
  model_.now_ms = unix_millis();
  model_.age_ms = std::chrono::duration_cast<Millis>(now - heard_).count();
  if (now >= next_second_) {
    next_second_ = now + 1s;
    if (controller_ && now - heard_ >= silent_after)
      model_.outage = "No word from the controller for " + age_label(model_.age_ms) + ".";
    if (!model_.outage.empty()) draw_within(0ms);
    if (message_ends_ != Time() && now >= message_ends_) {
      state_.message.clear();
      message_ends_ = {};
    }
  }
  if (observe_at_ && now >= *observe_at_) {
    observe_at_.reset();
    observe(false);
  }
  if (controller_) return follow_state(now);
  if (now < next_try_) return;
  try {
    auto fresh = head_.reconnect(std::nullopt);
    if (!fresh) return lose(stopped_words);
    subscribe(std::move(*fresh));
    if (model_.outage.empty()) heard_ = now;
  } catch (const Error& error) {
    lose("Reconnecting: " + first_line(error.what()));
  }
}

void Feed::carry_out(const Action& action) {
  if (!controller_) return tell("That needs the controller.", true);
  wire::Request request;
  if (action.kind == Action::Kind::signal) {
    request.mutable_kill()->set_job(std::to_string(action.job));
    request.mutable_kill()->set_signal(action.signal);
  } else {
    request.mutable_drain()->add_names(action.node);
    request.mutable_drain()->set_drained(action.kind == Action::Kind::drain);
  }
  controller_->send(request);
  request.mutable_subscribe()->set_job(subscribed_job_);
  controller_->send(request);
}

bool Feed::is_complete() const {
  return !model_.overview.nodes().empty() && !observe_at_ && !awaited_topology_ &&
         (subscribed_job_ == 0 || model_.log_job == subscribed_job_) &&
         std::ranges::none_of(observers_, [](const auto& it) { return it.second.is_asked; });
}

}  // namespace beo::tui

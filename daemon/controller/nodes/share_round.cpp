#include "daemon/controller/nodes/share_round.h"

#include <algorithm>

#include "lib/diagnosis/findings/clocks.h"
#include "lib/wire/problem.h"

namespace beo::controller {
namespace {

constexpr Millis time_to_answer{3500};
// Hundreds of replies take a while to reach one disk, but then they keep coming.
constexpr Millis time_between_answers{1500};

}  // namespace

void ProbeLine::close(const std::string& node, uint64_t conversation) {
  wire::ToProbe question;
  question.set_node(node);
  question.set_conversation(conversation);
  question.set_close(true);
  ask(question);
}

ShareRound::ShareRound(ProbeLine& line, const std::string& path, const std::string& head,
                       const std::vector<std::string>& nodes, Time now)
    : line_(line),
      nodes_(nodes),
      conversation_(line.new_conversation()),
      deadline_(now + time_to_answer),
      evidence_{path, head} {
  std::erase(nodes_, head);
  wire::ToProbe question = question_for(head);
  question.set_plant(true);
  line_.ask(question);
}

wire::ToProbe ShareRound::question_for(const std::string& node) const {
  wire::ToProbe question;
  question.set_node(node);
  question.set_conversation(conversation_);
  question.set_share(evidence_.path);
  return question;
}

void ShareRound::on_answer(const std::string& node, const wire::FromProbe& answer, Time now) {
  if (answer.conversation() != conversation_ || is_over()) return;
  if (node == evidence_.head) return on_head_answer(answer, now);
  if (!awaited_.contains(node)) return;

  VisitEvidence& visit = evidence_.visits[node];
  if (answer.has_problem()) visit.broke = wire::to_error(answer.problem());
  if (answer.has_lock()) visit.lock = answer.lock();
  if (answer.has_visited()) {
    visit.visited = answer.visited();
    ahead_ms_[node] = distance_from(answer.unix_ms(), asked_ms_, line_.wall_clock_ms());
  }
  deadline_ = std::max(deadline_, now + time_between_answers);
  if (answer.more()) return;
  awaited_.erase(node);
  line_.close(node, conversation_);
  if (awaited_.empty()) end_visits(now);
}

void ShareRound::on_head_answer(const wire::FromProbe& answer, Time now) {
  if (answer.has_planted() && stage_ == Stage::planting) {
    evidence_.planted = answer.planted();
    return answer.planted().look().failure() == 0 ? start_visits(now) : end();
  }
  if (answer.has_collected()) evidence_.collected = answer.collected();
  if (answer.has_problem()) {
    evidence_.head_broke = wire::to_error(answer.problem());
    evidence_.visits.clear();  // the token may have gone with it
  }
  end();
}

void ShareRound::node_down(const std::string& node, Time now) {
  wire::FromProbe answer;
  answer.set_conversation(conversation_);
  *answer.mutable_problem() = wire::to_problem(Error("its agent went down", "beoctl nodes"));
  on_answer(node, answer, now);
  if (stage_ == Stage::planting) std::erase(nodes_, node);
}

void ShareRound::start_visits(Time now) {
  stage_ = Stage::visiting;
  deadline_ = now + time_to_answer;
  asked_ms_ = line_.wall_clock_ms();
  for (const std::string& node : nodes_) {
    wire::ToProbe question = question_for(node);
    *question.mutable_visit() = evidence_.planted->token();
    line_.ask(question);
    awaited_.insert(node);
    evidence_.visits[node];
  }
  if (awaited_.empty()) end_visits(now);
}

void ShareRound::end_visits(Time now) {
  for (const std::string& node : std::exchange(awaited_, {})) line_.close(node, conversation_);
  stage_ = Stage::collecting;
  deadline_ = now + time_to_answer + Millis(10) * nodes_.size();
  wire::ToProbe question = question_for(evidence_.head);
  question.set_collect(true);
  line_.ask(question);
}

void ShareRound::end() {
  for (const std::string& node : std::exchange(awaited_, {})) line_.close(node, conversation_);
  line_.close(evidence_.head, conversation_);
  stage_ = Stage::over;
}

void ShareRound::tick(Time now) {
  if (is_over() || now < deadline_) return;
  stage_ == Stage::visiting ? end_visits(now) : end();
}

}  // namespace beo::controller

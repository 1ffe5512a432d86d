#include "lib/client/probe_talk.h"

#include "lib/base/units.h"
#include "lib/wire/problem.h"

namespace beo::client {

void ProbeTalk::ask(uint64_t conversation, const std::string& node, wire::ToProbe question) {
  question.set_conversation(conversation);
  question.set_node(node);
  wire::Request request;
  *request.mutable_probe() = std::move(question);
  controller_.send(std::move(request));
}

std::optional<wire::FromProbe> ProbeTalk::next(Time deadline) {
  auto reply = controller_.await(deadline);
  if (!reply) return std::nullopt;
  return std::move(*reply->mutable_probe());
}

std::map<std::string, wire::FromProbe> ProbeTalk::ask_each(const std::vector<std::string>& nodes,
                                                           const wire::ToProbe& question,
                                                           Millis patience) {
  std::map<uint64_t, std::string> awaited;
  std::map<std::string, wire::FromProbe> answers;
  for (const std::string& node : nodes) {
    ask(next_own_, awaited[next_own_] = node, question);
    ++next_own_;
    *answers[node].mutable_problem() =
        wire::to_problem(Error("no answer for " + format_duration(patience), "beoctl doctor"));
  }
  wire::ToProbe close;
  close.set_close(true);
  close.mutable_audience()->insert(awaited.begin(), awaited.end());
  for (const Time deadline = Clock::now() + patience; !awaited.empty();) {
    auto answer = next(deadline);
    if (!answer) break;
    if (auto asked = awaited.extract(answer->conversation()))
      answers[asked.mapped()] = std::move(*answer);
  }
  if (!nodes.empty()) ask(0, "", close);
  return answers;
}

}  // namespace beo::client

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

std::optional<SshResult> run_through_agent(ProbeTalk& talk, const std::string& node,
                                           const std::vector<std::string_view>& input,
                                           Millis patience) {
  constexpr size_t piece_bytes = 512 << 10;
  const auto send = [&](std::string_view piece, bool last) {
    wire::ToProbe question;
    question.mutable_script()->set_input(piece.data(), piece.size());
    question.mutable_script()->set_last(last);
    talk.ask(1, node, std::move(question));
    auto answer = talk.next(Clock::now() + patience);
    if (!answer)
      throw Error("its agent gave no answer for " + format_duration(patience), "beoctl doctor");
    if (answer->has_problem() && !last) throw wire::to_error(answer->problem());
    return std::move(*answer);
  };
  for (const std::string_view text : input) {
    for (size_t at = 0; at < text.size(); at += piece_bytes)
      send(text.substr(at, piece_bytes), false);
  }
  const wire::FromProbe answer = send("", true);
  if (answer.has_problem()) return std::nullopt;
  const wire::ScriptResult& result = answer.script_result();
  return SshResult{result.out(), result.err(), result.status()};
}

}  // namespace beo::client

#include "lib/client/agent_scripts.h"

#include "lib/base/units.h"
#include "lib/wire/problem.h"

namespace beo::client {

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

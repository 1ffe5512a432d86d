#include "lib/client/probe_talk.h"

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

}  // namespace beo::client

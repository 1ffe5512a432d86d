#include "daemon/controller/nodes/probe_relay.h"

#include <algorithm>

#include "lib/wire/problem.h"

namespace beo::controller {

void ProbeRelay::ask(const wire::ToProbe& question) {
  wire::ToAgent order;
  *order.mutable_probe() = question;
  links_.send(question.node(), order);
}

void ProbeRelay::ask_for(Client& client, wire::ToProbe question) {
  if (!question.audience().empty()) {
    const auto audience = std::exchange(*question.mutable_audience(), {});
    for (const auto& [conversation, node] : audience) {
      question.set_conversation(conversation);
      question.set_node(node);
      ask_for(client, question);
    }
    return;
  }
  const Asker asker{&client, question.node(), question.conversation()};
  const Node* const node = roster_.find(asker.node);
  if (node == nullptr || !node->linked) return tell_down(asker);
  auto known = std::ranges::find_if(askers_, [&](const auto& it) {
    return it.second.client == &client && it.second.conversation == asker.conversation;
  });
  if (known == askers_.end()) known = askers_.emplace(new_conversation(), asker).first;
  question.set_conversation(known->first);
  if (question.has_close()) askers_.erase(known);
  ask(question);
}

void ProbeRelay::leave(Client& client) {
  std::erase_if(askers_, [&](const auto& it) {
    if (it.second.client == &client) close(it.second.node, it.first);
    return it.second.client == &client;
  });
}

void ProbeRelay::node_down(const std::string& node) {
  std::erase_if(askers_, [&](const auto& it) {
    if (it.second.node == node) tell_down(it.second);
    return it.second.node == node;
  });
}

void ProbeRelay::tell_down(const Asker& asker) {
  wire::Reply reply;
  reply.mutable_probe()->set_conversation(asker.conversation);
  *reply.mutable_probe()->mutable_problem() =
      wire::to_problem(Error("its agent went down", "beoctl nodes"));
  asker.client->send(reply);
}

bool ProbeRelay::pass_on(const std::string& node, const wire::FromProbe& answer) {
  const auto asker = askers_.find(answer.conversation());
  if (asker == askers_.end() || asker->second.node != node) return false;
  wire::Reply reply;
  *reply.mutable_probe() = answer;
  reply.mutable_probe()->set_conversation(asker->second.conversation);
  asker->second.client->send(reply);
  return true;
}

}  // namespace beo::controller

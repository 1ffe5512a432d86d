// The part of a session that goes from the viewers to the ranks.
#include <algorithm>

#include "daemon/controller/output/session.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {

void Session::resize(Client& client, const wire::Resize& window) {
  if (viewers_.at(&client).request.writer() == 0 || !wire::is_running(job_)) return;
  wire::ToStep order;
  *order.mutable_id() = ranks_step();
  *order.mutable_resize() = window;
  for (const auto& place : job_.placement().nodes()) send_(place.node(), order);
}

bool Session::add_input(Client& client, wire::Input input, bool has_room) {
  input.set_writer(viewers_.at(&client).request.writer());
  if (input.writer() == 0) return true;
  const auto is_the_writer = [&](const auto& entry) {
    return input_->writer() != 0 && entry.second.request.writer() == input_->writer();
  };
  if (input_ && !input.is_typed() &&
      input_->accepts(input, std::ranges::none_of(viewers_, is_the_writer))) {
    const bool is_stored = has_room && input_->add(input);
    dropped_input_ = dropped_input_ || !is_stored;
    pass_input_on();
    return is_stored;
  }
  if (input_ && (input_->is_whole() || job_.is_exec() || job_.has_tasks())) {
    wire::Reply reply;
    reply.set_notice("this input is dropped: the job reads only what was redirected to it");
    if (!input.data().empty() && input.offset() == 0) client.send(reply);
    return true;
  }
  // What is typed goes straight to rank 0, which is on the first node.
  if (!wire::is_running(job_) || job_.is_exec() || job_.placement().nodes().empty()) return true;
  wire::ToStep order;
  *order.mutable_id() = ranks_step();
  *order.mutable_input() = std::move(input);
  send_(job_.placement().nodes(0).node(), order);
  return true;
}

void Session::pass_input_on() {
  if (const auto progress = input_ ? input_->pass_on(send_) : std::nullopt) tell_writer(*progress);
}

void Session::input_taken(const std::string& node, const wire::InputTaken& taken) {
  Session& holder = input_holder();
  if (holder.input_ && taken.writer() == JobInput::stored_writer) {
    holder.input_->taken(job_.id(), node, taken);
    holder.pass_input_on();
  } else if (wire::node_of_rank(job_.placement(), 0) == node) {
    tell_writer(taken);
  }
}

void Session::tell_writer(const wire::InputTaken& taken) {
  wire::Reply reply;
  *reply.mutable_input_taken() = taken;
  for (const auto& [client, viewer] : viewers_) {
    if (viewer.request.writer() == taken.writer()) client->send(reply);
  }
}

}  // namespace beo::controller

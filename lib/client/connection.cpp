#include "lib/client/connection.h"

#include "lib/base/os/poller.h"
#include "lib/base/text.h"
#include "lib/wire/problem.h"

namespace beo::client {

void Connection::send(wire::Request request) {
  request.set_protocol(wire::protocol_version);
  if (only_reads_) request.set_only_reads(true);
  if (settings_) *request.mutable_settings() = *std::exchange(settings_, std::nullopt);
  if (request.ByteSizeLong() > wire::max_frame_bytes) {
    throw Error("arguments, environment and host names together are over the limit of 16 MiB",
                "put the data in a file");
  }
  socket_.send(request);
  socket_.flush();
}

std::optional<wire::Reply> Connection::next() {
  while (const auto frame = socket_.next()) {
    auto reply = wire::parse<wire::Reply>(*frame);
    if (!reply) throw Error("the controller's answer cannot be read");
    if (reply->has_problem()) throw wire::to_error(reply->problem());
    if (!reply->has_link()) return reply;
    link_ = reply->link();
  }
  return std::nullopt;
}

wire::Reply Connection::call(wire::Request request) {
  send(std::move(request));
  return std::move(*await(Time::max()));
}

std::optional<wire::Reply> Connection::await(Time deadline) {
  for (;;) {
    if (auto reply = next()) return reply;
    if (!socket_.is_open()) {
      throw ControllerGone(link_trouble().empty() ? "the controller went away before it answered"
                                                  : link_trouble());
    }
    if (Clock::now() >= deadline) return std::nullopt;
    wait(deadline);
  }
}

void Connection::wait(Time deadline) {
  Poller poller;
  if (deadline != Time::max()) poller.wake_at(deadline);
  poller.on(socket_.fd(), socket_.wanted_events(), [this] { socket_.transfer(); });
  poller.wait();
}

void Connection::await_link() {
  while (!next() && !link_ && socket_.is_open()) wait(Time::max());
}

std::string Connection::link_trouble() const {
  return link_ ? first_line(link_->trouble().cause()) : "";
}

}  // namespace beo::client

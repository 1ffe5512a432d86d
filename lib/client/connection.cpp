#include "lib/client/connection.h"

#include "lib/base/poller.h"
#include "lib/wire/problem.h"

namespace beo::client {

void Connection::send(wire::Request request) {
  request.set_protocol(wire::protocol_version);
  if (settings_) *request.mutable_settings() = *std::exchange(settings_, std::nullopt);
  socket_.send(request.SerializeAsString());
  socket_.flush();
}

std::optional<wire::Reply> Connection::next() {
  const auto frame = socket_.next();
  if (!frame) return std::nullopt;
  auto reply = wire::parse<wire::Reply>(*frame);
  if (!reply) throw Error("the controller's answer cannot be read");
  if (reply->has_problem()) throw wire::to_error(reply->problem());
  return reply;
}

wire::Reply Connection::call(wire::Request request) {
  send(std::move(request));
  return std::move(*await(Time::max()));
}

std::optional<wire::Reply> Connection::await(Time deadline) {
  for (;;) {
    if (auto reply = next()) return reply;
    if (!socket_.is_open()) throw ControllerGone();
    if (Clock::now() >= deadline) return std::nullopt;
    Poller poller;
    if (deadline != Time::max()) poller.wake_at(deadline);
    poller.on(socket_.fd(), socket_.wanted_events(), [this] { socket_.transfer(); });
    poller.wait();
  }
}

}  // namespace beo::client

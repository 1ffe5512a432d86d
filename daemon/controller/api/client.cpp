#include "daemon/controller/api/client.h"

#include "lib/wire/problem.h"

namespace beo::controller {

void Client::answer(const std::function<void()>& handler) const {
  try {
    handler();
  } catch (const Error& error) {
    wire::Reply reply;
    *reply.mutable_problem() = wire::to_problem(error);
    send(reply);
  }
}

std::function<void()> Client::later(std::function<void(Client&)> handler) {
  return [weak = weak_from_this(), handler = std::move(handler)] {
    if (const auto client = weak.lock()) client->answer([&] { handler(*client); });
  };
}

void Waiters::reply_when(Client& client, std::function<bool()> ready, Time deadline,
                         std::function<wire::Reply()> make_reply) {
  add(std::move(ready), deadline,
      client.later([make = std::move(make_reply)](Client& asker) { asker.send(make()); }));
}

void Waiters::check(Time now) {
  for (auto waiter = waiting_.begin(); waiter != waiting_.end();) {
    if (now < waiter->deadline && !waiter->ready()) {
      ++waiter;
      continue;
    }
    const auto then = std::move(waiter->then);
    waiting_.erase(waiter);
    then();
    waiter = waiting_.begin();  // it may have changed what the others wait for
  }
}

void Waiters::check_soon() {
  if (waiting_.empty() || std::exchange(checks_soon_, true)) return;
  loop_.post([this] {
    checks_soon_ = false;
    check(Clock::now());
  });
}

}  // namespace beo::controller

// A connection from beoctl, and the means to answer it later.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "daemon/controller/api/permissions.h"
#include "lib/net/channel.h"

namespace beo::controller {

// What answers later holds a weak pointer, as the client may leave.
struct Client : std::enable_shared_from_this<Client> {
  std::unique_ptr<net::Channel> channel;
  Caller caller;
  uint64_t watched_job = 0;

  void send(const wire::Reply& reply) const { channel->send(reply); }

  // Runs `handler`, and sends any error that it throws.
  void answer(const std::function<void()>& handler) const;

  // Makes a task that does the same, if the client is still there by then.
  [[nodiscard]] std::function<void()> later(std::function<void(Client&)> handler);
};

// Work that waits for the cluster to reach some state.
class Waiters {
 public:
  explicit Waiters(net::Loop& loop) : loop_(loop) {}

  // Runs `then` from a later check, once `ready` or at the deadline.
  void add(std::function<bool()> ready, Time deadline, std::function<void()> then) {
    waiting_.push_back({std::move(ready), deadline, std::move(then)});
  }

  void reply_when(Client& client, std::function<bool()> ready, Time deadline,
                  std::function<wire::Reply()> make_reply);

  void check(Time now);

  // Once the present handler has returned.
  void check_soon();

 private:
  struct Waiter {
    std::function<bool()> ready;
    Time deadline;
    std::function<void()> then;
  };

  net::Loop& loop_;
  std::list<Waiter> waiting_;
  bool checks_soon_ = false;
};

}  // namespace beo::controller

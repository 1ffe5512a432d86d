#pragma once

#include <functional>
#include <list>

#include "lib/base/clock.h"

namespace beo::controller {

// Work that waits for the cluster to reach some state.
class Waiters {
 public:
  // Runs `then` from a later check, once `ready` or at the deadline.
  void add(std::function<bool()> ready, Time deadline, std::function<void()> then) {
    waiting_.push_back({std::move(ready), deadline, std::move(then)});
  }

  void check(Time now) {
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

  [[nodiscard]] bool empty() const { return waiting_.empty(); }

 private:
  struct Waiter {
    std::function<bool()> ready;
    Time deadline;
    std::function<void()> then;
  };

  std::list<Waiter> waiting_;
};

}  // namespace beo::controller

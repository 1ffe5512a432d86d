#pragma once

#include <functional>
#include <memory>

#include "lib/net/loop.h"

namespace beo::net {

// Calls the handler whenever the descriptor is readable, until it is destroyed, which the handler
// may do. The descriptor stays its owner's.
class ReadWatch {
 public:
  ReadWatch(Loop& loop, int fd, std::function<void()> handler);
  ReadWatch(const ReadWatch&) = delete;
  ~ReadWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace beo::net

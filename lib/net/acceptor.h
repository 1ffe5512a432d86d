#pragma once

#include <functional>
#include <memory>

#include "lib/base/fd.h"
#include "lib/net/loop.h"

namespace beo::net {

// Accepts connections on a listening socket until it is destroyed.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_connection);
  ~Acceptor();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace beo::net

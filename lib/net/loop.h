// The daemons' event loop. Asio is slow to compile, so only this folder's sources see it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/os/fd.h"

namespace asio {
class io_context;
}

namespace beo::net {

class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();

  // Runs `task` on the loop after the present handler. The one call that other threads may make.
  void post(std::function<void()> task);

  void on_signals(const std::vector<int>& signals, std::function<void()> handler);

  // For a file of /proc that signals its changes by POLLPRI.
  void on_change(Fd file, std::function<void()> handler);

  [[nodiscard]] asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Starting it again, or destroying it, cancels what was pending.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void start(Millis delay, std::function<void()> handler);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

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

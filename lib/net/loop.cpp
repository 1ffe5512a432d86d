#include "lib/net/loop.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <list>

namespace beo::net {

struct SignalWatch {
  asio::signal_set signals;
  std::function<void()> handler;

  void await() {
    signals.async_wait([this](std::error_code failure, int) {
      if (failure) return;
      await();
      handler();
    });
  }
};

struct FileWatch {
  asio::posix::stream_descriptor file;
  std::function<void()> handler;

  void await() {
    file.async_wait(asio::posix::stream_descriptor::wait_error, [this](std::error_code failure) {
      if (failure) return;
      await();
      handler();
    });
  }
};

struct Loop::State {
  asio::io_context context{1};
  std::list<std::unique_ptr<SignalWatch>> watches;
  std::list<FileWatch> files;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
}

void Loop::stop() { state_->context.stop(); }

void Loop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }

void Loop::on_signals(const std::vector<int>& signals, std::function<void()> handler) {
  auto& watch = state_->watches.emplace_back(
      new SignalWatch{asio::signal_set(state_->context), std::move(handler)});
  for (const int number : signals) watch->signals.add(number);
  watch->await();
}

void Loop::on_change(Fd file, std::function<void()> handler) {
  state_->files.push_back({{state_->context, file.release()}, std::move(handler)});
  state_->files.back().await();
}

asio::io_context& Loop::context() { return state_->context; }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  uint64_t generation = 0;  // Asio cannot cancel a wait that has already fired
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() = default;

void Timer::start(Millis delay, std::function<void()> handler) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), generation = ++state_->generation,
                            handler = std::move(handler)](std::error_code) {
    const auto state = weak.lock();
    if (state && state->generation == generation) handler();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

struct ReadWatch::State : std::enable_shared_from_this<State> {
  State(Loop& loop, int fd, std::function<void()> on_readable)
      : descriptor(loop.context(), fd), handler(std::move(on_readable)) {}

  void await() {
    if (!descriptor.is_open()) return;
    descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                          [self = shared_from_this()](std::error_code) {
                            if (self->descriptor.is_open()) self->handler();
                            self->await();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  std::function<void()> handler;
};

ReadWatch::ReadWatch(Loop& loop, int fd, std::function<void()> handler)
    : state_(std::make_shared<State>(loop, fd, std::move(handler))) {
  state_->await();
}

ReadWatch::~ReadWatch() { state_->descriptor.release(); }

}  // namespace beo::net

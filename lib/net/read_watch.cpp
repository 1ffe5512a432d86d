#include "lib/net/read_watch.h"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>

namespace beo::net {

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

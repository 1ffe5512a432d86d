// The one implementation of Channel. Private to this folder, since it includes Asio.
#pragma once

#include <array>
#include <asio/post.hpp>
#include <asio/write.hpp>

#include "lib/base/error.h"
#include "lib/net/channel.h"
#include "lib/wire/frame.h"

namespace beo::net {

template <typename Stream, size_t read_bytes>
class StreamChannel final : public Channel {
 public:
  explicit StreamChannel(std::shared_ptr<Stream> stream)
      : state_(std::make_shared<State>(std::move(stream))) {}
  ~StreamChannel() override { state_->close(); }

  void start(Handlers handlers) override {
    if (!std::exchange(state_->handlers, std::move(handlers)).on_frame) state_->read();
  }

  void send(std::string_view payload) override {
    if (state_->closed) return;
    wire::append_frame(state_->queued, payload);
    const bool overflow = backlog() > max_backlog;
    if (std::exchange(state_->writing, true) && !overflow) return;
    asio::post(state_->stream->get_executor(), [state = state_, overflow] {
      overflow ? state->fail("it stopped reading") : state->write();
    });
  }

  [[nodiscard]] size_t backlog() const override {
    return state_->queued.size() + state_->in_flight.size();
  }

 private:
  static constexpr size_t max_backlog = 4 * wire::max_frame_bytes;

  // Pending operations keep this alive after the channel is gone.
  struct State : std::enable_shared_from_this<State> {
    explicit State(std::shared_ptr<Stream> opened) : stream(std::move(opened)) {}

    std::shared_ptr<Stream> stream;
    Handlers handlers;
    wire::FrameReader reader;
    std::array<char, read_bytes> block;
    std::string queued;
    std::string in_flight;
    bool writing = false;
    bool closed = false;

    void close() {
      closed = true;
      std::error_code ignored;
      stream->lowest_layer().close(ignored);
    }

    void fail(const std::string& why) {
      if (closed) return;
      close();
      handlers.on_close(why);
    }

    void read() {
      auto done = [self = this->shared_from_this()](std::error_code failure, size_t count) {
        failure ? self->fail(failure.message()) : self->deliver(count);
      };
      stream->async_read_some(asio::buffer(block), std::move(done));
    }

    void deliver(size_t count) {
      reader.feed({block.data(), count});
      try {
        for (std::optional<std::string_view> frame; !closed && (frame = reader.next());) {
          handlers.on_frame(*frame);
        }
      } catch (const Error& error) {
        fail(error.what());
      }
      if (!closed) read();
    }

    void write() {
      if (closed) return;
      in_flight = std::exchange(queued, {});
      auto done = [self = this->shared_from_this()](std::error_code failure, size_t) {
        // After a failure the read reports the end, once it has delivered the peer's last words.
        if (!failure) self->written();
      };
      asio::async_write(*stream, asio::buffer(in_flight), std::move(done));
    }

    void written() {
      in_flight.clear();
      if (!queued.empty()) return write();
      writing = false;
      if (!closed && handlers.on_drained) handlers.on_drained();
    }
  };

  std::shared_ptr<State> state_;
};

}  // namespace beo::net

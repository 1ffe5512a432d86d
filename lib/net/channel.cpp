#include "lib/net/channel.h"

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <cerrno>

#include "lib/base/error.h"
#include "lib/wire/frame_socket.h"

namespace beo::net {
namespace {

// Of reading or writing, before other channels get theirs.
constexpr int turns_at_a_time = 4;
constexpr size_t max_backlog = 4 * wire::max_frame_bytes;

// It waits for readiness and then reads, so that a quiet channel needs no buffer. Pending handlers
// keep it alive after its channel is gone.
struct Pump : std::enable_shared_from_this<Pump> {
  using Socket = asio::posix::stream_descriptor;

  Pump(Loop& event_loop, Fd opened, std::unique_ptr<Transport> between)
      : loop(event_loop), socket(loop.context(), opened.release()), transport(std::move(between)) {}

  void close() {
    std::error_code ignored;
    socket.close(ignored);
  }

  void fail(const std::string& why) {
    if (!socket.is_open()) return;
    close();
    handlers.on_close(why);
  }

  void await_input() {
    socket.async_wait(Socket::wait_read,
                      [self = shared_from_this()](std::error_code) { self->read(); });
  }

  void read() {
    if (!socket.is_open()) return;
    try {
      bool has_more = true;
      for (int turn = 0; has_more && turn < turns_at_a_time && socket.is_open(); ++turn) {
        has_more = transport->receive(socket.native_handle(), reader);
        for (std::optional<std::string_view> frame; socket.is_open() && (frame = reader.next());)
          handlers.on_frame(*frame);
      }
      reader.shrink();
      if (!socket.is_open()) return;
      has_more ? loop.post([self = shared_from_this()] { self->read(); }) : await_input();
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  void write() {
    if (!socket.is_open()) return;
    for (int turn = 0; turn < turns_at_a_time; ++turn) {
      try {
        if (unsent.empty() && !queued.empty())
          unsent.add_segment(transport->encode(queued.take_segment()));
      } catch (const Error& error) {
        return fail(error.what());
      }
      // After a failure the read reports the end, once it has delivered the peer's last words.
      if (!unsent.send_to(socket.native_handle())) return;
      if (!unsent.empty() || queued.empty()) break;
    }
    if (!unsent.empty() || !queued.empty()) {
      return socket.async_wait(Socket::wait_write,
                               [self = shared_from_this()](std::error_code) { self->write(); });
    }
    writing = false;
    if (handlers.on_drained) handlers.on_drained();
  }

  Loop& loop;
  Socket socket;
  std::unique_ptr<Transport> transport;
  Channel::Handlers handlers;
  wire::FrameReader reader;
  wire::SendQueue queued;
  wire::SendQueue unsent;
  bool writing = false;
};

class SocketChannel final : public Channel {
 public:
  explicit SocketChannel(std::shared_ptr<Pump> pump) : pump_(std::move(pump)) {}
  ~SocketChannel() override { pump_->close(); }

  void start(Handlers handlers) override {
    if (!std::exchange(pump_->handlers, std::move(handlers)).on_frame) pump_->await_input();
  }

  void send(const wire::Message& message) override {
    if (!pump_->socket.is_open()) return;
    pump_->queued.add_frame(message);
    if (backlog() > max_backlog) {
      pump_->loop.post([pump = pump_] { pump->fail("it stopped reading"); });
    } else if (!std::exchange(pump_->writing, true)) {
      pump_->loop.post([pump = pump_] { pump->write(); });
    }
  }

  [[nodiscard]] size_t backlog() const override {
    return pump_->queued.size() + pump_->unsent.size();
  }

 private:
  std::shared_ptr<Pump> pump_;
};

class Plain final : public Transport {
 public:
  bool receive(int socket, wire::FrameReader& reader) override {
    const std::span<char> room = reader.room();
    const ssize_t count = recv(socket, room.data(), room.size(), MSG_DONTWAIT);
    if (count == 0) throw Error("the other side closed it");
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw Error(errno_text(errno));
    if (count > 0) reader.filled(count);
    return false;
  }

  std::string encode(std::string frames) override { return frames; }
};

}  // namespace

std::unique_ptr<Channel> socket_channel(Loop& loop, Fd socket,
                                        std::unique_ptr<Transport> transport) {
  return std::make_unique<SocketChannel>(
      std::make_shared<Pump>(loop, std::move(socket), std::move(transport)));
}

std::unique_ptr<Channel> unix_channel(Loop& loop, Fd socket) {
  return socket_channel(loop, std::move(socket), std::make_unique<Plain>());
}

void say_and_close(Loop& loop, std::unique_ptr<Channel> channel, const wire::Message& message) {
  channel->start({[](std::string_view) {}, [](const std::string&) {}});
  channel->send(message);
  const auto timer = std::make_shared<Timer>(loop);
  timer->start(Millis(2000), [timer, kept = std::shared_ptr(std::move(channel))] {});
}

}  // namespace beo::net

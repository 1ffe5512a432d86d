#include "cli/bridge.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "cli/launch/caller.h"
#include "lib/base/os/poller.h"
#include "lib/base/version.h"
#include "lib/client/distant_head.h"
#include "lib/wire/problem.h"

namespace beo::cli {
namespace {

constexpr Millis longest_silence = 5 * client::tunnel_heartbeat;
constexpr size_t most_unwritten = 256 << 10;

class Bridge {
 public:
  void run() {
    set_nonblocking(STDOUT_FILENO);
    while (is_heard_ && !(has_ended_ && unwritten_.empty())) {
      Poller poller;
      poller.on(STDIN_FILENO, POLLIN, [this] { read_requests(); });
      if (!unwritten_.empty()) poller.on(STDOUT_FILENO, POLLOUT, [this] { write_replies(); });
      if (controller_ && unwritten_.size() < most_unwritten) {
        wire::FrameSocket& socket = controller_->socket();
        poller.on(socket.fd(), socket.wanted_events(), [this] { read_replies(); });
      }
      poller.wake_at(heard_ + longest_silence);
      poller.wait();
      if (Clock::now() >= heard_ + longest_silence) is_heard_ = false;
    }
  }

 private:
  void read_requests() {
    std::array<char, 262144> block;
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EAGAIN)) is_heard_ = false;
    if (count <= 0) return;
    requests_.feed({block.data(), static_cast<size_t>(count)});
    while (const auto frame = requests_.next()) {
      if (!frame->empty() && !has_ended_) serve(*frame);
    }
    heard_ = Clock::now();
  }

  void serve(std::string_view frame) {
    wire::Reply reply;
    auto request = wire::parse<wire::Request>(frame);
    try {
      if (!request || request->protocol() != wire::protocol_version) {
        throw Error("the head's beoctl, version " + std::string(version()) +
                        ", does not understand this one",
                    "install the same version on both");
      }
      if (controller_) return controller_->send(std::move(*request));
      head_.only_read(request->only_reads());
      if (request->has_approach()) return approach(request->approach());
      *reply.mutable_login() = own_login(request->describe(), head_);
    } catch (const Error& error) {
      const bool is_a_retry = request && request->approach() == wire::UNLESS_STOPPED;
      *(is_a_retry ? reply.mutable_link()->mutable_trouble() : reply.mutable_problem()) =
          wire::to_problem(error);
      has_ended_ = true;
    }
    wire::append_frame(unwritten_, reply);
  }

  void approach(wire::Approach how) {
    controller_ = how == wire::UNLESS_STOPPED
                      ? head_.reconnect(std::nullopt)
                      : head_.connect(static_cast<client::Head::Settings>(how));
    if (controller_) return;
    wire::Reply reply;
    reply.mutable_link()->set_is_stopped(true);
    wire::append_frame(unwritten_, reply);
    has_ended_ = true;
  }

  void read_replies() {
    wire::FrameSocket& socket = controller_->socket();
    socket.transfer();
    while (const auto frame = socket.next()) wire::append_frame(unwritten_, *frame);
    has_ended_ = !socket.is_open();
  }

  void write_replies() {
    const ssize_t count = write(STDOUT_FILENO, unwritten_.data(), unwritten_.size());
    if (count > 0) unwritten_.erase(0, count);
    if (count < 0 && errno != EAGAIN) is_heard_ = false;
  }

  client::Head head_;
  std::optional<client::Connection> controller_;
  wire::FrameReader requests_;
  std::string unwritten_;
  Time heard_ = Clock::now();
  bool is_heard_ = true;
  bool has_ended_ = false;
};

}  // namespace

int serve_as_bridge() {
  if (isatty(STDIN_FILENO) == 1)
    throw usage_error("the bridge is started by beoctl --head, not by hand");
  signal(SIGPIPE, SIG_IGN);
  Bridge().run();
  return 0;
}

}  // namespace beo::cli

#include "lib/ssh/channel.h"

#include <algorithm>

#include "lib/base/units.h"
#include "lib/ssh/libssh.h"

namespace beo {
namespace {

constexpr Millis time_to_open{10'000};
constexpr Millis longest_silence{7000};
// Every other call of ssh_send_keepalive only collects the answer to the one before.
constexpr Millis keepalive_interval{500};

}  // namespace

struct SshChannel::State {
  SshSession& owner;
  ssh_session session;
  ssh_channel channel = ssh_channel_new(session);
  ssh_event event = ssh_event_new();
  ssh_counter_struct traffic{};
  uint64_t heard_bytes = 0;
  Time heard = Clock::now();
  Time last_tick = heard;
  Time next_keepalive = heard;
  int exit_status = -1;
  std::optional<Time> exited;
  bool is_closed = false;
  ssh_channel_callbacks_struct callbacks{.userdata = this,
                                         .channel_close_function = on_close,
                                         .channel_exit_status_function = on_status};

  static void on_close(ssh_session, ssh_channel, void* self) {
    static_cast<State*>(self)->is_closed = true;
  }

  static void on_status(ssh_session, ssh_channel, int status, void* self) {
    static_cast<State*>(self)->exit_status = status;
    static_cast<State*>(self)->exited = Clock::now();
  }

  ~State() {
    ssh_set_counters(session, nullptr, nullptr);
    ssh_event_remove_session(event, session);
    ssh_event_free(event);
    if (channel != nullptr) ssh_remove_channel_callbacks(channel, &callbacks);
    ssh_channel_free(channel);
  }
};

SshChannel::SshChannel(SshSession& session, const std::string& command,
                       const std::optional<SshTerminal>& terminal)
    : state_(new State{session, session.session_.get()}) {
  ssh_channel channel = state_->channel;
  const auto check = [&](int status) {
    if (status == SSH_AGAIN) session.fail(SshFailure::silent, "after the login");
    if (status != SSH_OK) session.fail(SshFailure::lost, session.last_error());
  };
  ssh_callbacks_init(&state_->callbacks);
  check(ssh_set_channel_callbacks(channel, &state_->callbacks));
  session.wait_until(Clock::now() + time_to_open);
  check(ssh_channel_open_session(channel));
  if (terminal) {
    check(ssh_channel_request_pty_size(channel, terminal->type.c_str(), terminal->columns,
                                       terminal->rows));
  }
  check(ssh_channel_request_exec(channel, command.c_str()));
  ssh_set_blocking(state_->session, 0);
  ssh_set_counters(state_->session, &state_->traffic, nullptr);
  ssh_event_add_session(state_->event, state_->session);
}

SshChannel::~SshChannel() = default;

void SshChannel::tick() {
  State& state = *state_;
  ssh_event_dopoll(state.event, 0);
  const Time now = Clock::now();
  // Time in which this process did not run says nothing about the link.
  const bool overslept = now - std::exchange(state.last_tick, now) > 4 * keepalive_interval;
  if (std::exchange(state.heard_bytes, state.traffic.in_bytes) != state.traffic.in_bytes ||
      overslept)
    state.heard = now;
  if (state.is_closed) return;
  if ((ssh_get_status(state.session) & (SSH_CLOSED | SSH_CLOSED_ERROR)) != 0)
    state.owner.fail(SshFailure::lost, "it was closed at the other end");
  if (now - state.heard >= longest_silence)
    state.owner.fail(SshFailure::lost, "no answer for " + format_duration(longest_silence));
  if (now < state.next_keepalive) return;
  state.next_keepalive = now + keepalive_interval;
  ssh_send_keepalive(state.session);
}

void SshChannel::arm(Poller& poller) const {
  const bool has_unsent = (ssh_get_poll_flags(state_->session) & SSH_WRITE_PENDING) != 0;
  if ((ssh_get_status(state_->session) & (SSH_CLOSED | SSH_CLOSED_ERROR)) == 0)
    poller.on(ssh_get_fd(state_->session), has_unsent ? POLLIN | POLLOUT : POLLIN, [] {});
  // Any call into libssh may read packets, of which the socket then tells no more.
  const bool has_news = state_->heard_bytes != state_->traffic.in_bytes;
  poller.wake_at(Clock::now() + (has_news ? Millis(0) : keepalive_interval));
}

void SshChannel::write(std::string& data) {
  const size_t room = std::min<size_t>(data.size(), ssh_channel_window_size(state_->channel));
  if (room == 0 || state_->is_closed) return;
  data.erase(0, std::max(0, ssh_channel_write(state_->channel, data.data(), room)));
}

void SshChannel::end_input() {
  if (!state_->is_closed) ssh_channel_send_eof(state_->channel);
}

std::string SshChannel::read(bool from_stderr) {
  const int stream = from_stderr ? 1 : 0;
  std::string data(std::max(0, ssh_channel_poll(state_->channel, stream)), '\0');
  if (data.empty()) return data;
  data.resize(
      std::max(0, ssh_channel_read_nonblocking(state_->channel, data.data(), data.size(), stream)));
  return data;
}

// Something that a start-up file left in the background may hold the channel open for ever.
std::optional<int> SshChannel::status() const {
  const bool is_overdue = state_->exited && Clock::now() > *state_->exited + Millis(1000);
  if (!state_->is_closed && !is_overdue) return std::nullopt;
  if (ssh_channel_poll(state_->channel, 0) > 0 || ssh_channel_poll(state_->channel, 1) > 0)
    return std::nullopt;
  return state_->exit_status;
}

}  // namespace beo

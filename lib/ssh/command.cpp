// Runs one command. Input and output move in one loop, since either side may wait for the other.
#include <algorithm>
#include <span>

#include "lib/base/units.h"
#include "lib/ssh/libssh.h"
#include "lib/ssh/session.h"

namespace beo {
namespace {

constexpr size_t kept_bytes = size_t{1} << 20;

// Something that a start-up file left in the background may hold the output open for ever.
constexpr Millis patience_after_exit{1000};

class Exchange {
 public:
  Exchange(ssh_session session, std::span<std::string_view> input)
      : session_(session), channel_(ssh_channel_new(session)), input_(input) {
    ssh_callbacks_init(&callbacks_);
    if (channel_ != nullptr) ssh_set_channel_callbacks(channel_, &callbacks_);
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    if (channel_ != nullptr) ssh_remove_channel_callbacks(channel_, &callbacks_);
    ssh_channel_free(channel_);
    ssh_set_blocking(session_, 1);
  }

  // SSH_OK, SSH_ERROR, or SSH_AGAIN after too long a silence.
  int run(const std::string& command, Millis patience) {
    if (channel_ == nullptr) return SSH_ERROR;
    if (const int status = ssh_channel_open_session(channel_); status != SSH_OK) return status;
    if (const int status = ssh_channel_request_exec(channel_, command.c_str()); status != SSH_OK) {
      return status;
    }
    ssh_set_blocking(session_, 0);
    const std::unique_ptr<ssh_event_struct, decltype(ssh_event_free)> event(ssh_event_new(),
                                                                            ssh_event_free);
    ssh_event_add_session(event.get(), session_);
    const int status = pump(event.get(), patience);
    ssh_event_remove_session(event.get(), session_);
    return status;
  }

  SshResult take_result() { return std::move(result_); }

 private:
  int pump(ssh_event event, Millis patience) {
    last_progress_ = Clock::now();
    for (;;) {
      send_input();
      if (closed_) return SSH_OK;
      if ((ssh_get_status(session_) & (SSH_CLOSED | SSH_CLOSED_ERROR)) != 0) return SSH_ERROR;
      const Time deadline = last_progress_ + (ended_ ? patience_after_exit : patience);
      const auto left = std::chrono::ceil<Millis>(deadline - Clock::now()).count();
      if (left <= 0) return ended_ ? SSH_OK : SSH_AGAIN;
      // Its SSH_ERROR may be a mere signal; the session's status tells.
      ssh_event_dopoll(event, static_cast<int>(left));
    }
  }

  void send_input() {
    while (!input_.empty() && !closed_) {
      std::string_view& piece = input_.front();
      if (piece.empty()) {
        input_ = input_.subspan(1);
        continue;
      }
      const size_t room = std::min<size_t>(piece.size(), ssh_channel_window_size(channel_));
      const int count = room == 0 ? 0 : ssh_channel_write(channel_, piece.data(), room);
      if (count <= 0) return;
      piece.remove_prefix(count);
      last_progress_ = Clock::now();
    }
    if (!closed_) ssh_channel_send_eof(channel_);  // sent only once
  }

  static Exchange& touched(void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    exchange.last_progress_ = Clock::now();
    return exchange;
  }

  static int on_data(ssh_session, ssh_channel, void* data, uint32_t size, int is_stderr,
                     void* self) {
    SshResult& result = touched(self).result_;
    std::string& stream = is_stderr != 0 ? result.err : result.out;
    stream.append(static_cast<const char*>(data), size);
    if (stream.size() > 2 * kept_bytes) stream.erase(0, stream.size() - kept_bytes);
    return static_cast<int>(size);
  }

  static void on_close(ssh_session, ssh_channel, void* self) { touched(self).closed_ = true; }

  static void on_status(ssh_session, ssh_channel, int status, void* self) {
    touched(self).ended_ = true;
    touched(self).result_.status = status;
  }

  static void on_signal(ssh_session, ssh_channel, const char*, int, const char*, const char*,
                        void* self) {
    touched(self).ended_ = true;
  }

  ssh_session session_;
  ssh_channel channel_;
  std::span<std::string_view> input_;
  ssh_channel_callbacks_struct callbacks_{.userdata = this,
                                          .channel_data_function = on_data,
                                          .channel_close_function = on_close,
                                          .channel_exit_status_function = on_status,
                                          .channel_exit_signal_function = on_signal};
  SshResult result_;
  Time last_progress_;
  bool ended_ = false;
  bool closed_ = false;
};

}  // namespace

SshResult SshSession::run(const std::string& command, std::vector<std::string_view> input,
                          Millis patience) {
  wait_until(Clock::now() + patience);
  Exchange exchange(session_.get(), input);
  const int status = exchange.run(command, patience);
  if (status == SSH_AGAIN) fail(SshFailure::silent, "for " + format_duration(patience));
  if (status != SSH_OK) fail(SshFailure::lost, last_error());
  return exchange.take_result();
}

}  // namespace beo

#include "lib/client/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/base/os/fd.h"
#include "lib/base/os/process.h"

namespace beo::client {
namespace {

int queue_out = -1;
int queue_in = -1;
volatile sig_atomic_t has_come = 0;

void on_signal(int number) {
  if (number == SIGALRM) return;
  if (number != SIGWINCH && number != SIGCONT) has_come = 1;
  const int saved = errno;
  const auto byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t ignored = write(queue_in, &byte, 1);
  errno = saved;
}

}  // namespace

std::optional<wire::WindowSize> window_size() {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) continue;
    wire::WindowSize window;
    window.set_rows(size.ws_row);
    window.set_columns(size.ws_col);
    return window;
  }
  return std::nullopt;
}

bool is_broken(int fd, int within_ms) {
  pollfd errors{fd, 0, 0};
  return poll(&errors, 1, within_ms) > 0;
}

RawMode::RawMode(bool keep_ctrl_c) {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return;
  original_ = modes;
  cfmakeraw(&modes);
  modes.c_lflag |= ISIG | NOFLSH;
  modes.c_cc[VSUSP] = _POSIX_VDISABLE;
  if (!keep_ctrl_c) modes.c_cc[VINTR] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

RawMode::~RawMode() {
  if (!original_) return;
  // From the background this would stop the process.
  const auto previous = signal(SIGTTOU, SIG_IGN);
  tcsetattr(STDIN_FILENO, TCSANOW, &*original_);
  signal(SIGTTOU, previous);
}

int catch_signals() {
  if (queue_out >= 0) return queue_out;
  Pipe queue = make_pipe();
  set_nonblocking(queue_out = queue.read.release());
  set_nonblocking(queue_in = queue.write.release());
  struct sigaction action{};
  action.sa_handler = on_signal;
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGWINCH, SIGCONT, SIGALRM}) {
    sigaction(number, &action, nullptr);
  }
  if (signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // respect nohup
  signal(SIGPIPE, SIG_IGN);
  signal(SIGTTIN, SIG_IGN);
  return queue_out;
}

void forget_signals() {
  reset_signals();
  queue_out = queue_in = -1;
}

bool was_told_to_leave() { return has_come != 0; }

std::optional<int> next_signal() {
  char byte = 0;
  if (read(queue_out, &byte, 1) != 1) return std::nullopt;
  return byte;
}

}  // namespace beo::client

#include "lib/client/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

namespace beo::client {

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

}  // namespace beo::client

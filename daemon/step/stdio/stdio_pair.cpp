#include "daemon/step/stdio/stdio_pair.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

namespace beo::step {

StdioPair output_pipe() {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.read.get());
  return {std::move(pipe.read), std::move(pipe.write)};
}

StdioPair input_pipe() {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.write.get());
  return {std::move(pipe.write), std::move(pipe.read)};
}

std::optional<StdioPair> open_terminal(const wire::WindowSize& window, bool transparent) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(posix_openpt(flags | O_NONBLOCK));
  if (!master || unlockpt(master.get()) != 0) return std::nullopt;
  Fd slave(ioctl(master.get(), TIOCGPTPEER, flags));
  termios modes{};
  if (!slave || tcgetattr(slave.get(), &modes) != 0) return std::nullopt;
  modes.c_iflag |= IUTF8;
  if (transparent) modes.c_oflag &= ~OPOST;
  tcsetattr(slave.get(), TCSANOW, &modes);
  set_window(master.get(), window);
  return StdioPair{std::move(master), std::move(slave)};
}

void set_window(int terminal, const wire::WindowSize& window) {
  const winsize size{static_cast<uint16_t>(window.rows() != 0 ? window.rows() : 24),
                     static_cast<uint16_t>(window.columns() != 0 ? window.columns() : 80)};
  ioctl(terminal, TIOCSWINSZ, &size);
}

}  // namespace beo::step

#include "lib/base/os/prompt.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "lib/base/error.h"
#include "lib/base/os/fd.h"

namespace beo {
namespace {

// Puts off the signals that end a process, for as long as it lives.
class DeferredEnd {
 public:
  DeferredEnd() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int number : {SIGTERM, SIGINT, SIGQUIT}) sigaddset(&ending, number);
    pthread_sigmask(SIG_BLOCK, &ending, &before_);
    pending_.reset(signalfd(-1, &ending, SFD_CLOEXEC));
  }
  DeferredEnd(const DeferredEnd&) = delete;
  DeferredEnd& operator=(const DeferredEnd&) = delete;
  ~DeferredEnd() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  // False if such a signal comes first.
  [[nodiscard]] bool await_input(int fd) const {
    std::array<pollfd, 2> events{{{fd, POLLIN, 0}, {pending_.get(), POLLIN, 0}}};
    while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
    }
    return events[1].revents == 0;
  }

 private:
  sigset_t before_{};
  Fd pending_;
};

// Ctrl-C ends the line instead of the process, so that the terminal is put right first.
std::optional<std::string> ask(const std::string& question, bool echo) {
  const Fd terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
  termios original{};
  if (!terminal || tcgetpgrp(terminal.get()) != getpgrp() ||
      tcgetattr(terminal.get(), &original) != 0)
    return std::nullopt;
  const auto interrupt = static_cast<char>(original.c_cc[VINTR]);
  const DeferredEnd deferred;
  termios modes = original;
  modes.c_lflag = (modes.c_lflag & ~(ISIG | ECHO)) | ICANON | (echo ? ECHO : 0);
  modes.c_cc[VEOL] = interrupt;
  tcsetattr(terminal.get(), TCSANOW, &modes);
  std::ignore = write_all(terminal.get(), question);
  std::string answer;
  char key = 0;
  while (deferred.await_input(terminal.get()) && read(terminal.get(), &key, 1) == 1 &&
         key != '\n' && key != interrupt)
    answer += key;
  tcsetattr(terminal.get(), TCSANOW, &original);
  if (!echo || key != '\n') std::ignore = write_all(terminal.get(), "\n");
  if (key == '\n') return answer;
  if (key == interrupt) kill(0, SIGINT);
  throw Error("no answer was given");
}

}  // namespace

std::optional<std::string> ask_line(const std::string& question) { return ask(question, true); }

std::optional<std::string> ask_secret(const std::string& question) { return ask(question, false); }

}  // namespace beo

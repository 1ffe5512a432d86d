#include "lib/base/prompt.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/fd.h"

namespace beo {
namespace {

// Ctrl-C ends the line instead of the process, so that the terminal is put right first.
std::optional<std::string> ask(const std::string& question, bool echo) {
  const Fd terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
  termios original{};
  if (!terminal || tcgetpgrp(terminal.get()) != getpgrp() ||
      tcgetattr(terminal.get(), &original) != 0)
    return std::nullopt;
  const auto interrupt = static_cast<char>(original.c_cc[VINTR]);
  termios modes = original;
  modes.c_lflag = (modes.c_lflag & ~(ISIG | ECHO)) | ICANON | (echo ? ECHO : 0);
  modes.c_cc[VEOL] = interrupt;
  tcsetattr(terminal.get(), TCSANOW, &modes);
  std::ignore = write_all(terminal.get(), question);
  std::string answer;
  char key = 0;
  while (read(terminal.get(), &key, 1) == 1 && key != '\n' && key != interrupt) answer += key;
  tcsetattr(terminal.get(), TCSANOW, &original);
  if (!echo || key != '\n') std::ignore = write_all(terminal.get(), "\n");
  if (key != interrupt) return answer;
  kill(0, SIGINT);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> ask_line(const std::string& question) { return ask(question, true); }

std::optional<std::string> ask_secret(const std::string& question) { return ask(question, false); }

}  // namespace beo

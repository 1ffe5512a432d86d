#include "lib/client/signals.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/base/fd.h"
#include "lib/base/process.h"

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

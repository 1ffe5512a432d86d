#include "lib/client/forward.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "lib/base/process.h"
#include "lib/client/head_command.h"
#include "lib/client/signals.h"
#include "lib/client/terminal.h"

namespace beo::client {
namespace {

std::optional<SshTerminal> own_terminal() {
  const auto window = window_size();
  if (!window || tcgetpgrp(STDIN_FILENO) != getpgrp() || isatty(STDOUT_FILENO) != 1 ||
      isatty(STDERR_FILENO) != 1)
    return std::nullopt;
  return SshTerminal{variable("TERM").value_or("dumb"), static_cast<int>(window->rows()),
                     static_cast<int>(window->columns())};
}

int pass_through(HeadCommand& command, bool reads_stdin) {
  SshChannel& channel = command.channel();
  const int signals = catch_signals();
  std::string input;
  for (;;) {
    channel.tick();
    channel.write(input);
    if (!reads_stdin && input.empty()) channel.end_input();
    if (!write_all(STDOUT_FILENO, command.read(false))) return exit_code::failure;
    std::ignore = write_all(STDERR_FILENO, command.read(true));
    if (const auto status = channel.status()) return *status < 0 ? exit_code::cancelled : *status;
    while (const auto signal = next_signal()) {
      if (*signal != SIGWINCH && *signal != SIGCONT) return exit_code::signal_base + *signal;
    }
    Poller poller;
    channel.arm(poller);
    poller.on(signals, POLLIN, [] {});
    poller.on(reads_stdin && input.empty() ? STDIN_FILENO : -1, POLLIN, [&] {
      std::array<char, 16384> block;
      const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
      reads_stdin = count > 0;
      if (count > 0) input.assign(block.data(), count);
    });
    poller.wait();
  }
}

}  // namespace

int run_on_head(DistantHead& head, const std::vector<std::string>& words) {
  SshSession session = log_in_asking(head);
  const auto terminal = own_terminal();
  try {
    HeadCommand command(session, head, words, terminal);
    std::optional<RawMode> raw;
    if (terminal) raw.emplace(false);
    // Otherwise stdin is left to the caller, which may be a `while read` loop.
    return pass_through(command, terminal || std::ranges::count(words, "/dev/stdin") > 0);
  } catch (const Error& error) {
    throw about_head(head, error);
  }
}

}  // namespace beo::client

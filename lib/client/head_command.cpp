#include "lib/client/head_command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/client/terminal.h"

namespace beo::client {
namespace {

constexpr Millis time_for_start_up_files{30'000};
constexpr std::string_view start_of_stdout = "<beoctl stdout>";
constexpr std::string_view start_of_stderr = "<beoctl stderr>";

// csh cannot be a login shell and take a command, so its users get /bin/sh. The channel is
// kept from start-up files, which may read it, or leave something behind that writes to it.
constexpr std::string_view in_login_shell =
    R"sh(case $SHELL in */bash|*/zsh|*/ksh|*/fish) shell=$SHELL;; *) shell=/bin/sh;; esac; )sh"
    R"sh(export BEO_SCRIPT="$1"; exec "$shell" -l -c "$2" 7<&0 8>&1 </dev/null >/dev/null)sh";

// On a node, the user's directory and this very program are likely to be on the share.
std::string call_of(const DistantHead& head, const std::vector<std::string>& words) {
  std::string call;
  for (const std::string& word : words) call += " " + shell_quote(word);
  const std::string script =
      fmt::format(R"sh(exec <&7 >&8 7<&- 8>&-; unset BEO_SCRIPT; export BEO_HEAD={}; cd; )sh"
                  R"sh({}for p in "$(command -v beoctl)" "$HOME/.local/bin/beoctl" {}; do )sh"
                  R"sh([ -x "$p" ] && printf "{}" >&2 && printf "{}" && exec "$p"{}; )sh"
                  R"sh(done; exit {})sh",
                  called_as_head,
                  head.was_named ? "" : "cd " + shell_quote(variable("PWD").value_or(".")) + "; ",
                  shell_quote(own_folder() + "/beoctl"), start_of_stderr, start_of_stdout, call,
                  exit_code::not_found);
  return fmt::format("/bin/sh -c {} sh {} {}", shell_quote(in_login_shell), shell_quote(script),
                     shell_quote(R"(exec /bin/sh -c "$BEO_SCRIPT")"));
}

Error failure_to_begin(int status, std::string_view said) {
  if (status == exit_code::not_found) {
    return Error("beoctl is not on the PATH of a login there",
                 "on {host}, install it in ~/.local, or add its folder to PATH in ~/.profile");
  }
  said = trim(said);
  if (said.empty()) said = "a start-up file such as ~/.profile exits, or starts another shell";
  return Error(
      "the login shell there ended early: " + printable(said.substr(said.rfind('\n') + 1, 300)),
      "see what happens with: ssh {host} true");
}

void cut_through(std::string& text, std::string_view marker) {
  text.erase(0, text.find(marker) + marker.size());
}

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

HeadCommand::HeadCommand(SshSession& session, const DistantHead& head,
                         const std::vector<std::string>& words,
                         const std::optional<SshTerminal>& terminal)
    : channel_(session, call_of(head, words), terminal) {
  const Time deadline = Clock::now() + time_for_start_up_files;
  std::string& with_stderr = terminal ? out_ : err_;
  for (;;) {
    channel_.tick();
    out_ += channel_.read(false);
    err_ += channel_.read(true);
    if (out_.find(start_of_stdout) != out_.npos && with_stderr.find(start_of_stderr) != err_.npos)
      break;
    if (const auto status = channel_.status()) throw failure_to_begin(*status, out_ + err_);
    if (Clock::now() > deadline) {
      throw Error(
          "the login there hangs\nif the home is on a share that hangs, so does every login",
          "see what happens with: ssh {host} true");
    }
    Poller poller;
    channel_.arm(poller);
    poller.wait();
  }
  cut_through(with_stderr, start_of_stderr);
  cut_through(out_, start_of_stdout);
}

std::string HeadCommand::read(bool from_stderr) {
  return std::exchange(from_stderr ? err_ : out_, {}) + channel_.read(from_stderr);
}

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

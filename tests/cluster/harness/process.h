#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/cluster/harness/result.h"

struct termios;

namespace beo::testing {

inline constexpr Millis command_deadline = 60s;

struct TerminalSize {
  unsigned short rows = 24;
  unsigned short columns = 80;
};

struct Launch {
  std::vector<std::string> argv;         // argv[0] is a full path
  std::vector<std::string> environment;  // all of it
  std::string directory = "/";
  std::optional<TerminalSize> terminal;  // else three pipes
  std::optional<uid_t> terminal_owner;
  std::optional<pid_t> beside;  // start in the PID namespace of this process
};

// A command in the background, leading a session of its own. Its output is collected all the
// time, so it never blocks on a write. On a terminal, all of the output is `out`.
// The destructor kills its process group.
class Process {
 public:
  explicit Process(const Launch& launch);
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  // Queues input and returns at once. On a terminal these are keys: "\x03" is Ctrl-C.
  void write(std::string_view input);
  // After the queued input. On a terminal it types Ctrl-D.
  void close_stdin();

  // Waits until `text` is anywhere in out or err: ASSERT_TRUE(job.await_output("ready")).
  [[nodiscard]] ::testing::AssertionResult await_output(std::string_view text,
                                                        Millis deadline = 30s);
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

  // No wrapper stands between the test and the shell, and the shell becomes its last command
  // unless that has a pipe or a redirection. Write `exec` before it to be sure.
  void signal(int number);
  [[nodiscard]] bool running() const;

  // Waits for the exit and for the end of the output. Past the deadline it fails the test and
  // kills the command.
  Result wait(Millis deadline = command_deadline);

  // For a terminal alone. hang_up() is what a dropped SSH connection does.
  void resize(TerminalSize size);
  void hang_up();
  [[nodiscard]] termios terminal_modes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace beo::testing

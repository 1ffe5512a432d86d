#include "daemon/step/process/sudo_helpers.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "daemon/step/process/child.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/process/shutdown.h"
#include "lib/base/environment.h"
#include "lib/base/error.h"
#include "lib/base/poller.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/wire/stop_times.h"

namespace beo::step {
namespace {

// Empty if the step has hung up.
std::string next_word(const Fd& step) {
  pollfd readable{step.get(), POLLIN, 0};
  while (step && poll(&readable, 1, -1) < 0) continue;
  return step ? receive_packet(step.get()).data : "";
}

}  // namespace

int askpass_main(const std::string& socket) {
  const std::string password = next_word(connect_unix(socket, SOCK_SEQPACKET));
  return !password.empty() && write_all(STDOUT_FILENO, password + "\n") ? 0 : exit_code::failure;
}

int guard_main(const std::string& socket, char** argv) {
  Fd step = connect_unix(socket, SOCK_SEQPACKET);
  const std::string variables = next_word(step);
  if (variables.empty()) return exit_code::refused;
  Environment environment = Environment::of_this_process();
  environment.remove_names_if([](const std::string& name) { return name == askpass_variable; });
  for (const auto entry : split(variables, '\0')) {
    if (!entry.empty()) environment.put(entry);
  }
  Child child{.environment = environment.entries(), .stdio = {0, 1, 2}};
  for (; *argv != nullptr; ++argv) child.argv.emplace_back(*argv);

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // sudo passes on the signals that it gets. They must not end the guard before its command.
  const Fd deaths = watch_signals();
  const pid_t command = start_child(child);
  Shutdown shutdown;
  std::optional<int> ending;
  for (bool has_children = true; has_children && (!ending || shutdown.has_begun());) {
    Poller poller;
    poller.on(deaths.get(), POLLIN, [&] {
      signalfd_siginfo ignored{};
      std::ignore = read(deaths.get(), &ignored, sizeof ignored);
    });
    poller.on(step.get(), POLLIN, [&] {
      const std::string word = receive_packet(step.get()).data;
      if (word.empty()) step.reset();
      const int number = word.empty() ? SIGKILL : word[0];
      if (number != SIGTERM && number != SIGKILL)
        return ending ? void() : signal_handlers(command, number);
      shutdown.begin(number == SIGTERM ? wire::stop_on_request() : wire::stop_at_once(),
                     Clock::now());
    });
    shutdown.arm(poller);
    poller.wait();
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) ending = ended == command ? status : ending;
    has_children = ended == 0;
    shutdown.send_signals(Clock::now());
  }
  const int status = ending.value_or(0);
  return WIFSIGNALED(status) ? exit_code::signal_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace beo::step

#include "daemon/step/process/sudo.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "daemon/step/process/child.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/process/shutdown.h"
#include "lib/base/os/files.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/text.h"
#include "lib/wire/step_facts.h"

namespace beo::step {
namespace {

// Empty if the step has hung up.
std::string next_word(const Fd& step) {
  pollfd readable{step.get(), POLLIN, 0};
  while (step && poll(&readable, 1, -1) < 0) continue;
  return step ? receive_packet(step.get()).data : "";
}

}  // namespace

Sudo::Sudo(const std::string& folder, std::string password)
    : path_(folder + "/sudo"),
      listener_(listen_unix(path_, SOCK_SEQPACKET)),
      password_(std::move(password)) {}

void Sudo::wrap(std::vector<std::string>& argv, Environment& environment,
                const Environment& chosen) {
  constexpr std::array sudos_own = {"HOME", "USER", "LOGNAME"};
  for (const auto& [name, value] : environment.values()) {
    if (std::ranges::count(sudos_own, name) == 0 || chosen.get(name))
      variables_ += name + "=" + value + '\0';
  }
  const std::string self = own_folder() + "/beo-step";
  argv.insert(argv.begin(), {system_program("sudo"), "-A", "-k", "--", self, "guard", path_});
  environment.set("SUDO_ASKPASS", self);
  environment.set(askpass_variable, path_);
}

void Sudo::arm(Poller& poller) {
  poller.on(listener_.get(), POLLIN, [this] { accept(); });
}

void Sudo::accept() {
  Fd caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!caller || getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  if (peer.uid == 0) {
    guard_ = std::move(caller);
    listener_.reset();
    password_.clear();
    // Without its variables the guard starts nothing.
    if (stopped_by_ != 0 || !send_packet(guard_.get(), variables_, {}))
      shutdown(guard_.get(), SHUT_RDWR);
  } else if (parent_of_process(peer.pid) == pid_ && ++times_asked_ == 1 && !password_.empty()) {
    std::ignore = send_packet(caller.get(), password_, {});
  }
}

void Sudo::signal(int number) const {
  if (guard_)
    std::ignore = send_packet(guard_.get(), std::string(1, static_cast<char>(number)), {});
}

void Sudo::stop(int number) {
  if (std::exchange(stopped_by_, number) != number) signal(number);
}

std::optional<Error> Sudo::refusal(int code) const {
  if (guard_) return std::nullopt;
  if (code == exit_code::not_found)
    return Error("not run on {host}: sudo is not installed", "there, as root: apt install sudo");
  if (times_asked_ > 0 && password_.empty())
    return Error("not run on {host}: sudo wants a password", "run it at a terminal, and type one");
  if (times_asked_ > 1) return Error("not run on {host}: sudo did not accept the password");
  return Error("not run on {host}: sudo refused", "there, as root: adduser YOUR_NAME sudo");
}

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

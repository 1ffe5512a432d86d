#include "lib/system/linger.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/system/account.h"
#include "lib/system/logind.h"

namespace beo {
namespace {

constexpr Millis tool_patience{5000};
constexpr Millis systemctl_patience{20'000};

// Not by PATH, which may lead to the share.
std::string tool(const std::string& name) {
  return (file_exists("/usr/bin/" + name) ? "/usr/bin/" : "/bin/") + name;
}

// How systemd's tools find the user's service manager.
std::string runtime_variable() {
  return "XDG_RUNTIME_DIR=" +
         variable("XDG_RUNTIME_DIR").value_or("/run/user/" + std::to_string(geteuid()));
}

bool succeeds(const std::vector<std::string>& command, Millis patience = tool_patience) {
  pid_t pid = 0;
  try {
    pid = spawn({.program = command[0], .argv = command, .environment = {runtime_variable()}});
  } catch (const Error&) {
    return false;
  }
  const Time deadline = Clock::now() + patience;
  int status = -1;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) {
      kill(pid, SIGKILL);
      wait_for(pid);
      return false;
    }
    std::this_thread::sleep_for(Millis(2));
  }
  return status == 0;
}

// A scope and not a service: systemd-run then becomes the program, with its descriptors, and the
// scope lasts while any process does, so steps outlive their agent.
std::vector<std::string> in_own_scope(const std::string& program) {
  return {tool("systemd-run"), "--user", "--scope", "--quiet", "--collect", "--", program};
}

LogoutHarm harm_here() {
  const auto settings = read_logind("");
  return settings ? logout_harm(*settings, user_name(), geteuid()) : LogoutHarm{};
}

bool in_session() { return in_login_session(try_read_file("/proc/self/cgroup").value_or("")); }

bool scopes_work() { return succeeds(in_own_scope(tool("true"))); }

Lingering linger(const std::string& user) {
  if (file_exists("/var/lib/systemd/linger/" + user)) return Lingering::was_on;
  return succeeds({tool("loginctl"), "--no-ask-password", "enable-linger", user})
             ? Lingering::turned_on
             : Lingering::off;
}

}  // namespace

std::optional<std::string> ensure_lingering() {
  const LogoutHarm harm = harm_here();
  if (!harm.kills && !harm.removes_memory) return std::nullopt;
  const std::string user = user_name();
  const Lingering lingering = linger(user);
  return linger_note(harm, lingering, !harm.kills || !in_session() || scopes_work(), user);
}

bool enable_lingering() { return linger(user_name()) != Lingering::off; }

bool user_systemctl(const std::vector<std::string>& words) {
  std::vector<std::string> command{tool("systemctl"), "--user"};
  command.insert(command.end(), words.begin(), words.end());
  return succeeds(command, systemctl_patience);
}

void start_daemon(const Spawn& request) {
  Spawn actual = request;
  if (harm_here().kills && in_session() && scopes_work()) {
    actual.argv = in_own_scope(request.program);
    actual.argv.insert(actual.argv.end(), request.argv.begin() + 1, request.argv.end());
    actual.program = actual.argv[0];
    actual.environment.push_back(runtime_variable());
  }
  spawn_daemon(actual);
}

}  // namespace beo

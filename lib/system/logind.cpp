#include "lib/system/logind.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <map>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/system/account.h"

namespace beo {
namespace {

constexpr uid_t last_system_uid = 999;

// Of two files with one name, the one in the earlier folder counts.
constexpr std::array config_folders{"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd",
                                    "/usr/lib/systemd"};

void set_flag(bool& flag, std::string_view value) {
  std::string word(value);
  for (char& letter : word) letter = std::tolower(static_cast<unsigned char>(letter));
  if (std::ranges::count(split_words("1 yes y true t on"), word) > 0) flag = true;
  if (std::ranges::count(split_words("0 no n false f off"), word) > 0) flag = false;
}

void extend_list(std::vector<std::string>& list, std::string_view value) {
  if (value.empty()) list.clear();
  for (const auto word : split_words(value)) list.emplace_back(word);
}

bool kills(const LogindSettings& settings, const std::string& user) {
  const auto excluded = settings.kill_exclude.value_or(std::vector<std::string>{"root"});
  if (std::ranges::count(excluded, user) > 0) return false;
  if (!settings.kill_only.empty()) return std::ranges::count(settings.kill_only, user) > 0;
  return settings.kill_user_processes;
}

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

void LogindSettings::apply(std::string_view text) {
  bool in_section = false;
  for (const auto raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    if (line.starts_with('[')) in_section = line == "[Login]";
    const size_t equals = line.find('=');
    if (!in_section || equals == std::string_view::npos) continue;
    const std::string_view key = trim(line.substr(0, equals));
    const std::string_view value = trim(line.substr(equals + 1));
    if (key == "KillUserProcesses") set_flag(kill_user_processes, value);
    if (key == "RemoveIPC") set_flag(remove_ipc, value);
    if (key == "KillOnlyUsers") extend_list(kill_only, value);
    if (key == "KillExcludeUsers") {
      extend_list(kill_exclude ? *kill_exclude : kill_exclude.emplace(), value);
    }
  }
}

std::optional<LogindSettings> read_logind(const std::string& system_root) {
  if (!file_exists(system_root + "/run/systemd/system") ||
      !file_exists(system_root + "/run/systemd/seats")) {
    return std::nullopt;
  }
  std::optional<std::string> main_file;
  std::map<std::string, std::string> drop_ins;
  for (const char* folder : config_folders) {
    const std::string path = system_root + folder + "/logind.conf";
    if (!main_file) main_file = try_read_file(path);
    for (const auto& name : list_folder(path + ".d")) {
      if (name.ends_with(".conf")) drop_ins.emplace(name, path + ".d/" + name);
    }
  }
  LogindSettings settings;
  settings.apply(main_file.value_or(""));
  for (const auto& [name, path] : drop_ins) settings.apply(try_read_file(path).value_or(""));
  return settings;
}

LogoutHarm logout_harm(const LogindSettings& settings, const std::string& user, uid_t uid) {
  return {.kills = kills(settings, user),
          .removes_memory = settings.remove_ipc && uid > last_system_uid};
}

bool in_login_session(std::string_view cgroups) {
  return std::ranges::any_of(split(cgroups, '\n'), [](std::string_view line) {
    const std::string_view leaf = line.substr(line.rfind('/') + 1);
    return leaf.starts_with("session-") && leaf.ends_with(".scope");
  });
}

std::optional<std::string> linger_note(LogoutHarm harm, Lingering lingering, bool can_escape,
                                       const std::string& user) {
  if (!harm.kills && !harm.removes_memory) return std::nullopt;
  const std::string enable = "sudo loginctl enable-linger " + shell_quote(user);
  if (harm.kills && !can_escape) {
    return "logind will kill jobs at logout, and `systemd-run --user` does not work here; add "
           "KillExcludeUsers=root " +
           user + " to /etc/systemd/logind.conf, then run: " +
           (lingering == Lingering::off ? enable + " && " : "") +
           "sudo systemctl restart systemd-logind";
  }
  const std::string fate = harm.kills ? "kill jobs" : "remove the shared memory of jobs";
  if (lingering == Lingering::turned_on) {
    return "turned on lingering for " + user + ", or logind would " + fate + " at logout";
  }
  if (lingering == Lingering::was_on) return std::nullopt;
  return "logind will " + fate + " at logout; to prevent that, run: " + enable;
}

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

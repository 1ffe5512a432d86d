// What systemd-logind does to a user at logout, and how a daemon outlasts that.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/os/process.h"

namespace beo {

struct LogindSettings {
  bool kill_user_processes = false;  // the default that distributions build in
  bool remove_ipc = true;
  std::vector<std::string> kill_only;
  std::optional<std::vector<std::string>> kill_exclude;  // if never set, root is excluded

  // Lays one file over the settings so far.
  void apply(std::string_view text);
};

// Nothing where logind does not run. `system_root` is "" but in tests.
[[nodiscard]] std::optional<LogindSettings> read_logind(const std::string& system_root);

struct LogoutHarm {
  bool kills = false;
  bool removes_memory = false;
};

[[nodiscard]] LogoutHarm logout_harm(const LogindSettings& settings, const std::string& user,
                                     uid_t uid);

// From the text of /proc/self/cgroup.
[[nodiscard]] bool in_login_session(std::string_view cgroups);

enum class Lingering { was_on, turned_on, off };

// `can_escape`: whether daemons will run outside any login session.
[[nodiscard]] std::optional<std::string> linger_note(LogoutHarm harm, Lingering lingering,
                                                     bool can_escape, const std::string& user);

// At a user's last logout, systemd-logind may kill their processes (KillUserProcesses) and remove
// their shared memory (RemoveIPC). Lingering prevents the second. It prevents the first only for
// processes that belong to the user's service manager instead of a login session.
// Turns lingering on if logind would harm jobs at logout. Returns one line that says what was
// done or what to type; nothing if all was well. Call it before start_daemon.
[[nodiscard]] std::optional<std::string> ensure_lingering();

// False if it is off and stays so.
[[nodiscard]] bool enable_lingering();

// `systemctl --user WORDS`; whether it succeeded.
bool user_systemctl(const std::vector<std::string>& words);

// spawn_daemon, but outside the login session where logind would kill that at logout.
void start_daemon(const Spawn& request);

}  // namespace beo

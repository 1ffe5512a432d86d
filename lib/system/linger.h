// At a user's last logout, systemd-logind may kill their processes (KillUserProcesses) and remove
// their shared memory (RemoveIPC). Lingering prevents the second. It prevents the first only for
// processes that belong to the user's service manager instead of a login session.
#pragma once

#include <optional>
#include <string>

#include "lib/base/process.h"

namespace beo {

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

// What systemd-logind does to a user at logout, worked out from its files.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace beo

// Where beoctl's state lies, and how a client finds it. The choice of a root takes the facts about
// the machine as parameters.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/system/mounts.h"

namespace beo {

struct Place {
  std::string path;
  bool make_parents = false;
};

struct Places {
  std::vector<Place> candidates;  // best first
  MountTable mounts;
  std::string host;
};

[[nodiscard]] Places default_places();

// The same candidates as words for a POSIX shell, with the home, which may be shared, last.
inline constexpr std::string_view shell_places =
    R"sh(/var/tmp/beo-$(id -u) /var/lib/beo/$(id -u) "${XDG_STATE_HOME:-$HOME/.local/state}/beo")sh";

// Shell text that runs `beod MODE` on the folder of this cluster's agent, or else exits with
// `absent_status`. Every shell agrees on it within single quotes: it has no backslash, "!" or
// newline.
[[nodiscard]] std::string agent_finder(const std::string& cluster, const std::string& mode,
                                       int absent_status);

// Why another user may control the folder, as in "belongs to another user".
[[nodiscard]] std::optional<std::string> distrust(const std::string& folder);

[[nodiscard]] bool is_foreign(const std::string& root, const Places& places);

[[nodiscard]] std::vector<std::string> roots_among(const Places& places);

[[nodiscard]] std::optional<std::string> controller_root_among(const Places& places);

// A root that is in use wins over a better place, so that nothing is left behind in it.
[[nodiscard]] std::string make_root_among(const Places& places,
                                          const std::vector<std::string>& shared);

// The file in a root that names the host which made it.
inline constexpr const char* maker_file = "/host";

// A controller with this last argument exits if the cluster is stopped. Only it can be sure of
// that, since the marker changes only under its lock.
inline constexpr std::string_view unless_stopped_argument = "unless-stopped";

// With this one, the controller of a stopped cluster only answers questions, and then exits.
inline constexpr std::string_view for_reading_argument = "for-reading";

// The files through which clients and the controller find each other.
struct ControllerFolder {
  std::string root;

  [[nodiscard]] std::string path() const { return root + "/controller"; }
  [[nodiscard]] std::string socket() const { return path() + "/socket"; }
  [[nodiscard]] std::string log() const { return path() + "/controller.log"; }
  [[nodiscard]] std::string database() const { return path() + "/beo.db"; }
  [[nodiscard]] std::string backup() const { return path() + "/beo.db.backup"; }
  // Exists while the database has changes that the backup lacks.
  [[nodiscard]] std::string backup_is_old() const { return path() + "/backup-is-old"; }
  // Exists once the database has shown damage, until all of it has been checked.
  [[nodiscard]] std::string check_is_due() const { return path() + "/check-is-due"; }
  // The highest id that was given out, as text.
  [[nodiscard]] std::string last_job() const { return path() + "/last-job"; }
  // The last Store::Milestone, as text.
  [[nodiscard]] std::string milestone() const { return path() + "/milestone"; }
  [[nodiscard]] std::string job_logs() const { return path() + "/jobs"; }
  [[nodiscard]] std::string job_inputs() const { return path() + "/inputs"; }
  // An empty file for each job whose --notify command is still to start.
  [[nodiscard]] std::string notifications() const { return path() + "/notify"; }
  // What the client that has started the controller is to tell its user.
  [[nodiscard]] std::string notice() const { return path() + "/notice"; }
  // A wire::Settings.
  [[nodiscard]] std::string settings() const { return path() + "/settings"; }
  // A wire::Problem: why the controller could not start.
  [[nodiscard]] std::string failure() const { return path() + "/failure"; }
  // Exists from `beoctl down` until the next start.
  [[nodiscard]] std::string stopped() const { return path() + "/stopped"; }
};

// A file in the home directory names the head, so that beoctl, typed on a worker that shares that
// home, finds it and founds no second cluster. These calls touch the home: they are not for
// daemons.
[[nodiscard]] std::string head_pointer_path();

// Does nothing if the home cannot be written.
void write_head_pointer();

// Only if it names this host.
void remove_head_pointer();

// The head's name, if it is not this host.
[[nodiscard]] std::optional<std::string> other_head();

}  // namespace beo

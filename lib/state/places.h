// The choice of a state root, with the facts about the machine as parameters.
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

}  // namespace beo

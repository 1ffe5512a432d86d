// Where beoctl keeps its state on a machine. The home directory is usually on the share, so the
// usual place often will not do. A state root holds
//
//   controller/                on the head only
//   agents/<cluster>-<node>/
//   programs/<hash>/
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace beo {

// The root that has a controller/ folder. If BEO_STATE_DIR is set, no other place is looked at.
// Throws if that root could have been prepared by another user.
[[nodiscard]] std::optional<std::string> find_controller_root();

// Chooses a private root on local disk and outside `share_paths`, and creates it.
// BEO_STATE_DIR is taken as given, provided that nobody else can write to it.
[[nodiscard]] std::string make_state_root(const std::vector<std::string>& share_paths);

// The same without regard to BEO_STATE_DIR, which on a node would most likely name a folder on the
// share, set by a start-up file that all machines read.
[[nodiscard]] std::string make_default_root(const std::vector<std::string>& share_paths);

// This machine's own roots in the default places.
[[nodiscard]] std::vector<std::string> existing_roots();

// Whether the root is on a network file system, or was made by a machine that shares the disk.
[[nodiscard]] bool is_foreign_root(const std::string& root);

// Removes a root that has neither a controller nor an agent, with its programs.
void remove_root_if_unused(const std::string& root);

// Refreshes the times of everything in the root, lest a cleaner of /var/tmp take it for
// abandoned. Files keep their time of modification. To be called every few hours.
void keep_fresh(const std::string& root);

}  // namespace beo

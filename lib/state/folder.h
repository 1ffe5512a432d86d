// Where beoctl keeps its state on a machine. The home directory is usually on the share, so the
// usual place often will not do. A state root holds
//
//   controller/                on the head only
//   agents/<cluster>-<node>/
//   programs/<hash>/
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/fd.h"

namespace beo {

// The root that has a controller/ folder. If BEO_STATE_DIR is set, no other place is looked at.
// Throws if that root could have been prepared by another user.
[[nodiscard]] std::optional<std::string> find_controller_root();

// Chooses a private root on local disk and outside `share_paths`, and creates it.
// BEO_STATE_DIR is taken as given, provided that nobody else can write to it.
[[nodiscard]] std::string make_state_root(const std::vector<std::string>& share_paths);

// The roots of this user that exist on this machine's own disks, whatever BEO_STATE_DIR says.
[[nodiscard]] std::vector<std::string> existing_state_roots();

// Marks a folder as served by this process. It is not inherited by children.
class FolderLock {
 public:
  explicit FolderLock(Fd file) : file_(std::move(file)) {}

 private:
  Fd file_;
};

// Creates the folder if need be. Nothing if another process holds it. The lock is a POSIX record
// lock on FOLDER/lock, so the holder must not open that file in any other way.
[[nodiscard]] std::optional<FolderLock> claim_folder(const std::string& folder);

// Asks the kernel, and takes no lock. Zero for a holder in another pid namespace.
[[nodiscard]] std::optional<pid_t> folder_holder(const std::string& folder);

// Sends the holder SIGTERM, and SIGKILL if it outlasts `deadline`. True once it is gone, or if
// there was none.
bool stop_holder(const std::string& folder, Millis deadline);

// Refreshes the times of everything in the root, lest a cleaner of /var/tmp take it for
// abandoned. Files keep their time of modification. To be called every few hours.
void keep_fresh(const std::string& root);

}  // namespace beo

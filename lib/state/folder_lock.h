#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "lib/base/clock.h"
#include "lib/base/os/fd.h"

namespace beo {

// Marks a folder as served by this process. Children do not inherit it.
class FolderLock {
 public:
  FolderLock(Fd file, Fd folder) : file_(std::move(file)), folder_(std::move(folder)) {}
  FolderLock(FolderLock&&) noexcept = default;
  FolderLock& operator=(FolderLock&& other) noexcept;
  ~FolderLock();

 private:
  Fd file_;
  Fd folder_;
};

// Creates the folder if need be. Nothing if it is held already. The lock is a POSIX record lock on
// FOLDER/lock, so the holder must open that file only through the functions here.
[[nodiscard]] std::optional<FolderLock> claim_folder(const std::string& folder);

// Waits for its turn to change a folder's entries. For short spells, unlike claim_folder.
[[nodiscard]] Fd take_turn(const std::string& folder);

// Asks the kernel, and takes no lock. Zero for a holder in another pid namespace.
[[nodiscard]] std::optional<pid_t> folder_holder(const std::string& folder);

// Sends the holder SIGTERM, and SIGKILL if it outlasts `deadline`. True once it is gone, or if
// there was none.
bool stop_holder(const std::string& folder, Millis deadline);

}  // namespace beo

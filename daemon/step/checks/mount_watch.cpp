#include "daemon/step/checks/mount_watch.h"

#include <fcntl.h>
#include <poll.h>

namespace beo::step {

const MountTable& MountWatch::table() {
  if (!file_) file_.reset(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC));
  pollfd change{file_.get(), POLLPRI, 0};
  if (poll(&change, 1, 0) != 0 || !file_ || !table_) table_ = MountTable::of_this_machine();
  return *table_;
}

}  // namespace beo::step

// Apart from kit.cpp, which looks up users: the step needs this, and is linked statically.
#include <fcntl.h>
#include <sys/file.h>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/state/kit.h"

namespace beo {

Fd hold_programs(const std::string& folder) {
  Fd kit = open_file(folder, O_RDONLY | O_DIRECTORY);
  while (flock(kit.get(), LOCK_SH) != 0 && errno == EINTR) continue;
  if (!file_exists(folder)) throw Error("the programs in " + folder + " were removed");
  return kit;
}

}  // namespace beo

#pragma once

#include "lib/system/mounts.h"
#include "lib/wire/copy.pb.h"

namespace beo {

// Where a path leads on this machine. Unless told to, it looks at nothing that may hang.
[[nodiscard]] wire::Location locate(const wire::Locate& request, const MountTable& mounts);

}  // namespace beo

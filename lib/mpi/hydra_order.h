// Hydra tells the ranks who is where in one string, with an entry for each run of nodes that have
// equally many ranks. Past 1,024 bytes, which some 110 runs reach, it crashes.
#pragma once

#include "lib/wire/job.pb.h"

namespace beo::hydra {

// If the placement would crash Hydra, puts nodes with equal counts together, numbers the ranks anew
// and adds a warning. Rank 0 stays where it was. Throws if that cannot help.
void make_describable(wire::Placement& placement);

}  // namespace beo::hydra

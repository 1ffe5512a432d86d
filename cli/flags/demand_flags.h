#pragma once

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

// The flags of `run` that say how many ranks there are, and where.
[[nodiscard]] std::vector<Flag> demand_flags();
[[nodiscard]] wire::Demand demand_from(const Arguments& arguments, client::Head& head);

}  // namespace beo::cli

#pragma once

#include <string>

#include "lib/wire/finding.pb.h"

namespace beo::cli {

// Each finding with its fix, and then how many there are, or else `all_well`.
[[nodiscard]] std::string findings_text(const wire::Findings& findings,
                                        const std::string& all_well);

}  // namespace beo::cli

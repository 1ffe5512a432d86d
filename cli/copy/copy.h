#pragma once

#include <string>
#include <vector>

#include "cli/copy/result.h"
#include "lib/client/head.h"

namespace beo::cli {

// `demand` names the nodes. Paths on them that are not absolute start where a job would.
[[nodiscard]] std::vector<CopyResult> copy_to_nodes(client::Head& head, const wire::Demand& demand,
                                                    const std::vector<std::string>& sources,
                                                    const std::string& destination);
[[nodiscard]] std::vector<CopyResult> copy_from_nodes(client::Head& head,
                                                      const wire::Demand& demand,
                                                      const std::vector<std::string>& sources,
                                                      const std::string& folder);

}  // namespace beo::cli

// Moves the bytes of `cp` through the controller and the nodes' probes. A node that fails holds up
// no other.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/copy/destinations.h"
#include "cli/copy/result.h"
#include "lib/client/probe_talk.h"
#include "lib/copy/sender.h"

namespace beo::cli {

// Returns why a destination failed, by its index.
[[nodiscard]] std::map<size_t, Error> scatter(client::ProbeTalk& talk, CopySender& sender,
                                              const std::vector<Destination>& destinations);

// Into FOLDER/NODE.
[[nodiscard]] std::vector<CopyResult> gather(client::ProbeTalk& talk,
                                             const std::vector<std::string>& nodes,
                                             const wire::Offer& offer, const std::string& folder);

}  // namespace beo::cli

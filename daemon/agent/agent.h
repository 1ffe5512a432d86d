#pragma once

#include <string>

namespace beo::agent {

// Keeps this node linked to its controller until told to stop. An agent cannot tell a dead
// controller from a cut cable, so it ends no job because the link is down.
void run(const std::string& folder);

}  // namespace beo::agent

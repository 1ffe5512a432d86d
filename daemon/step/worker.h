#pragma once

#include <string>

#include "lib/base/fd.h"

namespace beo::step {

// Serves one step until it is released and none of its processes is left. `keeper` is a pipe that
// ends if the keeper dies.
void run_worker(const std::string& folder, Fd listener, Fd keeper);

}  // namespace beo::step

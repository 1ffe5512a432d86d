#pragma once

#include <string>

#include "daemon/step/workload.h"
#include "lib/base/environment.h"

namespace beo::step {

// Writes a script's machinefiles, and returns its environment, in which any mpirun launches onto
// the job's slots by way of `launcher_socket`.
[[nodiscard]] Environment prepare_script(const Context& context,
                                         const std::string& launcher_socket);

}  // namespace beo::step

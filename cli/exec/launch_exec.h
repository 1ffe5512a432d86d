#pragma once

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

// Asks for sudo's password if need be, submits the exec, and shows its output as the flags say.
// Returns beoctl's exit code.
[[nodiscard]] int launch_exec(client::Head& head, wire::JobSpec spec, const Arguments& arguments);

}  // namespace beo::cli

#pragma once

#include <string>

#include "daemon/step/workload.h"
#include "lib/base/os/environment.h"

namespace beo::step {

struct Script {
  wire::Command command;
  Environment environment;
};

// Writes a script's machinefiles, and returns how to start it, or the mpirun that the job runs in
// its place. Any mpirun then launches onto the job's slots by way of `rsh_socket`.
[[nodiscard]] Script prepare_script(const Context& context, const std::string& rsh_socket);

// Throws if the job's mpirun would run out of descriptors in the middle of its launch.
void check_descriptors_for_mpirun(const wire::StepSpec& spec);

}  // namespace beo::step

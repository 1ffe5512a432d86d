#pragma once

#include <string>

#include "cli/checks/patient.h"

namespace beo::cli {

// Checks the shares, runs all of lib/doctor/checks on every machine, and has them try each other's
// ports. `caller` is the user's environment and limits; `mpirun` is empty if the head has none.
void examine(Patient& patient, const wire::Brief& brief, Findings& findings);

}  // namespace beo::cli

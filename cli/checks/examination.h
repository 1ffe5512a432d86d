#pragma once

#include "cli/checks/patient.h"

namespace beo::cli {

// Checks the shares, runs all of lib/doctor/checks on every machine, and has them try each other's
// ports. `brief` has the user's environment and limits, and the MPI library to look for.
void examine(Patient& patient, const wire::Brief& brief, Findings& findings);

}  // namespace beo::cli

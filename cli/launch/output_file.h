// The client's part in -o. The file is not touched until the job's ranks start.
#pragma once

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

// Throws if the name is wrong, or the file could not be written.
void describe_output_file(wire::JobSpec& spec, client::Head& head, const Arguments& arguments);

// Once the job is submitted.
void start_output_file(client::Head& head, client::Connection& controller, wire::Job job,
                       const wire::JobSpec& spec, const Arguments& arguments);

}  // namespace beo::cli

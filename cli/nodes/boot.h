// `up --boot` and its undoing.
#pragma once

#include "lib/client/head.h"

namespace beo::cli {

// Throws, with what to do, if the head will not start the cluster at boot.
void start_at_boot(client::Head& head, const wire::Status& status);

void stop_starting_at_boot(client::Head& head, const wire::Status& status);

}  // namespace beo::cli

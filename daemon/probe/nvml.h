// NVIDIA's management library, loaded at run time. Any call into it may hang with the driver.
#pragma once

#include "lib/wire/sample.pb.h"

namespace beo::probe {

// None if there is no library or no driver.
[[nodiscard]] wire::Gpus read_gpus();

// For the doctor: prints what the driver says of itself, as lines of KEY=TEXT.
void print_driver_facts();

}  // namespace beo::probe

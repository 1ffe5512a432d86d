// The variables by which a rank finds its process manager, and by which programs and frameworks
// find their place in the world.
#pragma once

#include <string>

#include "lib/base/environment.h"
#include "lib/pmi/world.h"

namespace beo::pmi {

struct Address {
  std::string name;  // unique to the job's attempt
  std::string node;
  int descriptor = -1;  // of the PMI-1 socket
  uint16_t pmix_port = 0;
};

[[nodiscard]] Environment variables(const World& world, uint32_t rank, const Address& address);

}  // namespace beo::pmi

// What a PMIx client may ask about its world before any rank has put anything: sizes, and which
// rank lies where.
#pragma once

#include "daemon/pmix/infos.h"
#include "lib/pmi/world.h"

namespace beo::pmix {

[[nodiscard]] Infos job_info(const pmi::World& world, const wire::PmixSetup& setup);

// Where the world's ranks keep their files.
[[nodiscard]] std::string folder_of(const pmi::World& world, const wire::PmixSetup& setup);

}  // namespace beo::pmix

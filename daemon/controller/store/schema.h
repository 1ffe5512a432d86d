// The database's tables, and the way to them from each earlier format.
#pragma once

#include "daemon/controller/store/sqlite.h"

namespace beo::controller {

inline constexpr int store_format = 2;

// From format `found`, which is 0 for a new file. Call it inside one transaction, so that a kill at
// any moment leaves either the old format or the new.
void migrate(const Database& database, int64_t found);

}  // namespace beo::controller

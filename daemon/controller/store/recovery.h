// Opens the store, from its backup if the database is damaged or gone. Whatever was lost, no id is
// given out twice, and every log keeps a record through which it can be read.
#pragma once

#include <memory>

#include "daemon/controller/store/store.h"
#include "lib/state/places.h"

namespace beo::controller {

// A fact in the store. While it is not empty, jobs that show as waiting may have run.
inline constexpr const char* outdated_fact = "is_outdated";

// Throws, with the way out, if there is damage and no sound backup.
[[nodiscard]] std::unique_ptr<Store> recover_store(const ControllerFolder& folder);

}  // namespace beo::controller

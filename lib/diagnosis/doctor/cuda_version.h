// Versions are text such as "12.4" or "12.4.127".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/error.h"

namespace beo::doctor {

// 0 if it is no version.
[[nodiscard]] int64_t major_of(std::string_view version);

// Nothing if a driver for CUDA up to `driver` runs `version`, or either is unknown.
[[nodiscard]] std::optional<Error> too_new_for(const std::string& driver, const std::string& what,
                                               const std::string& version);

}  // namespace beo::doctor

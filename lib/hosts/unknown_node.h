#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"

namespace beo {

[[nodiscard]] Error unknown_node(const std::string& name, const std::vector<std::string>& known);

}  // namespace beo

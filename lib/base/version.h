#pragma once

#include <string_view>

namespace beo {

[[nodiscard]] std::string_view version();

}  // namespace beo

#pragma once

#include <cstdint>
#include <string>

namespace beo {

// From the kernel, and fit for keys.
[[nodiscard]] std::string random_bytes(size_t count);
[[nodiscard]] uint64_t random_number();
[[nodiscard]] std::string random_hex();  // 16 digits

}  // namespace beo

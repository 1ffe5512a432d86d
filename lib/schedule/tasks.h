// Which tasks an array has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/wire/job.pb.h"

namespace beo {

inline constexpr uint32_t max_tasks = 1'000'000;

// "1-100", "0,5,10-90:10%8". Throws a usage error.
[[nodiscard]] wire::Array parse_array(std::string_view text);

// Ascending, and each once. Throws if there are none, or too many.
[[nodiscard]] std::vector<uint32_t> indexes_of(const wire::Array& array);

// `indexes` ascend.
[[nodiscard]] wire::Array array_with(const std::vector<uint32_t>& indexes);

// "1-3,7", or "1-3,7,..." if that would be long.
[[nodiscard]] std::string fold_indexes(const std::vector<uint32_t>& indexes);

}  // namespace beo

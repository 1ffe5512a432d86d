#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"

namespace beo {

// "500ms", "90s", "1.5h", "1h30m", "7d", or a clock as in Slurm: "MM:SS", "HH:MM:SS",
// "D-HH:MM:SS". A bare number has no unit and is refused.
[[nodiscard]] std::optional<Millis> parse_duration(std::string_view text);

// "4096", "64K", "1.5G", "2GiB", "2GB": every unit is a power of 1024.
[[nodiscard]] std::optional<uint64_t> parse_size(std::string_view text);

// "0.25s", "42s", "3m05s", "2h07m", "3d04h".
[[nodiscard]] std::string format_duration(Millis duration);

// "2026-03-01 14:05:09", in local time.
[[nodiscard]] std::string format_time(int64_t unix_ms);

// "512B", "1.5G", "24G".
[[nodiscard]] std::string format_size(uint64_t bytes);

}  // namespace beo

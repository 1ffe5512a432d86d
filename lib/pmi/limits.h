// How much a job may ask of PMI. Real libraries stay far below these; past one, the job fails.
#pragma once

#include <cstddef>

namespace beo::pmi {

// As under MPICH's own launcher. Libraries ask for these, and cut longer values into several.
inline constexpr size_t longest_space_name = 256;
inline constexpr size_t longest_key = 64;
inline constexpr size_t longest_value = 1024;

// One PMI-1 request. A barrier may list every rank of a world, and a spawn has many lines.
inline constexpr size_t largest_command = size_t{1} << 20;

// What one node hands in at a barrier, and what all nodes do together.
inline constexpr size_t largest_request = size_t{8} << 20;
inline constexpr size_t largest_fence = size_t{24} << 20;

// All that a step or the controller keeps for one job, of barriers and spawns. It may go out at
// once, and a link is closed if 64 MiB wait on it.
inline constexpr size_t most_bytes_kept = 2 * largest_fence;

// All the names that a job has published.
inline constexpr size_t largest_name_table = size_t{8} << 20;

}  // namespace beo::pmi

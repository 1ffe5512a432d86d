#pragma once

#include <cstddef>

namespace beo {

// Keeps freed buffers for the next use. Otherwise malloc returns each to the kernel, and most of
// the time for bulk output goes to page faults.
void keep_heap_warm();

// In use or kept for the next use.
[[nodiscard]] size_t heap_bytes();

}  // namespace beo

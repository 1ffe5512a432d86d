#pragma once

#include <cstddef>
namespace beo {

// Keeps freed buffers for the next use. Otherwise malloc returns each to the kernel, and most of
// the time for bulk output goes to page faults.
void keep_heap_warm();

// In use or kept for the next use.
[[nodiscard]] size_t heap_bytes();

// Gives back the free heap, and unmaps the code that has run so far, most of which only starting
// needs. What runs again comes back from the page cache.
void shed_memory();

}  // namespace beo

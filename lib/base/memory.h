#pragma once

namespace beo {

// Keeps freed buffers for the next use. Otherwise malloc returns each to the kernel, and most of
// the time for bulk output goes to page faults.
void keep_heap_warm();

// Gives back the free heap, and unmaps the code that has run so far, most of which only starting
// needs. What runs again comes back from the page cache.
void shed_memory();

}  // namespace beo

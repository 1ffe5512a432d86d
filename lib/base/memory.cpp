#include "lib/base/memory.h"

#include <malloc.h>

namespace beo {

void keep_heap_warm() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

size_t heap_bytes() { return mallinfo2().arena + mallinfo2().hblkhd; }

}  // namespace beo

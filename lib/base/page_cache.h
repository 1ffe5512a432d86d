#pragma once

#include <string>

namespace beo {

// Writes the file to disk and drops it from memory, in the background. If the disk is behind with
// others, it is left to the kernel.
void evict_soon(std::string path);

}  // namespace beo

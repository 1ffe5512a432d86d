// What the kernel would make of a file that it is asked to run.
#pragma once

#include <optional>
#include <string>

#include "lib/base/architecture.h"

namespace beo {

struct Executable {
  std::optional<std::string> first_line;     // of a script, after the "#!"
  std::optional<Architecture> architecture;  // of an ELF file
  std::string loader;                        // empty if it is linked statically
  bool needs_only_libc = false;
  bool has_glibc = false;  // its start-up code, which leaves a note
};

// All empty for a file that is neither, or cannot be read.
[[nodiscard]] Executable read_executable(const std::string& path);

// Counts a 32-bit relative, and anything at all if an emulator is registered with the kernel.
[[nodiscard]] bool can_run(const Architecture& program);

}  // namespace beo

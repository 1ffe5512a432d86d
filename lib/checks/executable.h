// What the kernel would make of a file that it is asked to run.
#pragma once

#include <optional>
#include <string>

namespace beo {

struct Architecture {
  int machine = 0;  // ELF's EM_*
  int bits = 0;

  bool operator==(const Architecture&) const = default;
  [[nodiscard]] std::string name() const;
};

struct Executable {
  std::optional<std::string> first_line;     // of a script, after the "#!"
  std::optional<Architecture> architecture;  // of an ELF file
  std::string loader;                        // empty if it is linked statically
};

// All empty for a file that is neither, or cannot be read.
[[nodiscard]] Executable read_executable(const std::string& path);

// That of the running program. uname would not do: a Pi may run 32-bit programs on a 64-bit kernel.
[[nodiscard]] Architecture own_architecture();

// Counts a 32-bit relative, and anything at all if an emulator is registered with the kernel.
[[nodiscard]] bool can_run(const Architecture& program);

}  // namespace beo

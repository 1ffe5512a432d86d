#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace beo {

struct Architecture {
  int machine = 0;  // ELF's EM_*
  int bits = 0;
  bool is_big_endian = false;

  bool operator==(const Architecture&) const = default;

  // Nodes store and compare these.
  [[nodiscard]] std::string name() const;
};

// From the first 20 bytes of a file; nothing unless it is ELF.
[[nodiscard]] std::optional<Architecture> architecture_of(std::string_view start);

// That of the running program. uname would not do: a Pi may run 32-bit programs on a 64-bit kernel.
[[nodiscard]] Architecture own_architecture();

}  // namespace beo

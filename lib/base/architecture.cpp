#include "lib/base/architecture.h"

#include <elf.h>
#include <fmt/core.h>
#include <link.h>

// The linker's name for the running program's own header.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace beo {
namespace {

std::string machine_name(int machine, int bits) {
  switch (machine) {
    case EM_X86_64:
      return bits == 64 ? "x86-64" : "x32";
    case EM_386:
      return "32-bit x86";
    case EM_AARCH64:
    case EM_ARM:
      return fmt::format("{}-bit ARM", bits);
    case EM_RISCV:
      return fmt::format("{}-bit RISC-V", bits);
    case EM_PPC:
    case EM_PPC64:
      return fmt::format("{}-bit POWER", bits);
    default:
      return fmt::format("{}-bit ELF machine {}", bits, machine);
  }
}

}  // namespace

std::string Architecture::name() const {
  return (is_big_endian ? "big-endian " : "") + machine_name(machine, bits);
}

std::optional<Architecture> architecture_of(std::string_view start) {
  if (start.size() < 20 || !start.starts_with(ELFMAG)) return std::nullopt;
  const bool is_big_endian = start[EI_DATA] == ELFDATA2MSB;
  const auto high = static_cast<unsigned char>(start[is_big_endian ? 18 : 19]);
  const auto low = static_cast<unsigned char>(start[is_big_endian ? 19 : 18]);
  return Architecture{high * 256 + low, start[EI_CLASS] == ELFCLASS64 ? 64 : 32, is_big_endian};
}

Architecture own_architecture() {
  return *architecture_of({reinterpret_cast<const char*>(&__ehdr_start), sizeof __ehdr_start});
}

}  // namespace beo

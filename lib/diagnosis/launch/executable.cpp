#include "lib/diagnosis/launch/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "lib/base/os/fd.h"
#include "lib/base/os/files.h"

namespace beo {
namespace {

template <typename Record>
bool read_at(const Fd& file, uint64_t offset, Record& record) {
  return pread(file.get(), &record, sizeof record, static_cast<off_t>(offset)) == sizeof record;
}

// Every program names libc among them.
template <typename Entry, typename Segment>
size_t count_libraries(const Fd& file, const Segment& dynamic) {
  std::array<Entry, 256> entries{};
  const size_t size = std::min<size_t>(dynamic.p_filesz, sizeof entries);
  if (pread(file.get(), entries.data(), size, dynamic.p_offset) < 0) return 0;
  return std::ranges::count(entries, DT_NEEDED, &Entry::d_tag);
}

// Notes have one layout for 32 and 64 bits, and their parts are padded to four bytes.
bool has_abi_note(const Fd& file, uint64_t offset, uint64_t size) {
  const auto padded = [](uint64_t bytes) { return (bytes + 3) & ~uint64_t{3}; };
  const uint64_t end = offset + std::min<uint64_t>(size, 4096);
  for (Elf64_Nhdr note{}; offset < end && read_at(file, offset, note);
       offset += sizeof note + padded(note.n_namesz) + padded(note.n_descsz)) {
    if (note.n_type == NT_GNU_ABI_TAG && note.n_namesz == sizeof ELF_NOTE_GNU) return true;
  }
  return false;
}

template <typename Header, typename Segment, typename Entry>
void read_segments(const Fd& file, Executable& found) {
  Header header{};
  if (!read_at(file, 0, header)) return;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Segment segment{};
    if (!read_at(file, header.e_phoff + i * header.e_phentsize, segment)) return;
    if (segment.p_type == PT_NOTE && has_abi_note(file, segment.p_offset, segment.p_filesz))
      found.has_glibc = true;
    if (segment.p_type == PT_DYNAMIC) {
      found.needs_only_libc = count_libraries<Entry>(file, segment) == 1;
      if (!found.loader.empty()) return;
    }
    if (segment.p_type != PT_INTERP || !found.loader.empty()) continue;
    std::array<char, PATH_MAX + 1> path{};
    const size_t size = std::min<size_t>(segment.p_filesz, PATH_MAX);
    if (pread(file.get(), path.data(), size, segment.p_offset) > 0) found.loader = path.data();
  }
}

}  // namespace

Executable read_executable(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 256> block{};
  const ssize_t count = read(file.get(), block.data(), block.size());
  const std::string_view start(block.data(), std::max<ssize_t>(count, 0));
  Executable found;
  if (start.starts_with("#!")) found.first_line = start.substr(2, start.find('\n') - 2);
  found.architecture = architecture_of(start);
  if (!found.architecture) return found;
  found.architecture->bits == 64 ? read_segments<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(file, found)
                                 : read_segments<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(file, found);
  return found;
}

bool can_run(const Architecture& program) {
  const auto family = [](int machine) {
    return machine == EM_386 ? EM_X86_64 : machine == EM_ARM ? EM_AARCH64 : machine;
  };
  const Architecture own = own_architecture();
  if (family(program.machine) == family(own.machine) && program.bits <= own.bits) return true;
  const std::string formats = "/proc/sys/fs/binfmt_misc/";
  return std::ranges::any_of(list_folder(formats), [&](const std::string& name) {
    return try_read_file(formats + name).value_or("").find("magic 7f454c46") != std::string::npos;
  });
}

}  // namespace beo

// MPICH and Intel MPI leave their files in /dev/shm behind when a rank dies. This notes the names
// in the step's folder, so that the files go with the job.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "daemon/preload/libc_function.h"
#include "lib/pmi/notes.h"

namespace beo {
namespace {

LibcFunction<int(const char*, int, mode_t)> real_shm_open("shm_open");
LibcFunction<int(char*)> real_mkstemp("mkstemp");

[[gnu::constructor]] void find_functions_for_shm_notes() {
  real_shm_open.get();
  real_mkstemp.get();
}

void note_shared_memory(const char* name) {
  const char* const step = getenv("BEO_NODE_STEP");
  const auto is_its_start = [&](const char* it) { return strncmp(name, it, strlen(it)) == 0; };
  if (step == nullptr || std::ranges::none_of(pmi::shared_memory_prefixes, is_its_start)) return;
  const int error = errno;
  if (const int folder = open(step, O_PATH | O_CLOEXEC); folder >= 0) {
    mknodat(folder, name, S_IFREG | 0600, 0);
    close(folder);
  }
  errno = error;
}

}  // namespace
}  // namespace beo

extern "C" [[gnu::visibility("default")]] int shm_open(const char* name, int flags, mode_t mode) {
  if ((flags & O_CREAT) != 0) beo::note_shared_memory(name + strspn(name, "/"));
  return beo::real_shm_open.get()(name, flags, mode);
}

extern "C" [[gnu::visibility("default")]] int mkstemp(char* path) {
  constexpr const char* folder = "/dev/shm/";
  const int file = beo::real_mkstemp.get()(path);
  if (file >= 0 && strncmp(path, folder, strlen(folder)) == 0)
    beo::note_shared_memory(path + strlen(folder));
  return file;
}

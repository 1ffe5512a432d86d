// MPICH 5 removes its files in /dev/shm only in MPI_Finalize. This notes their names in the step's
// folder, so that they go with a job that is killed.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

extern "C" [[gnu::visibility("default")]] int shm_open(const char* name, int flags, mode_t mode) {
  const char* const bare = name + strspn(name, "/");
  const char* const step =
      (flags & O_CREAT) != 0 && strncmp(bare, "mpich_", 6) == 0 ? getenv("BEO_NODE_STEP") : nullptr;
  if (const int folder = step == nullptr ? -1 : open(step, O_PATH | O_CLOEXEC); folder >= 0) {
    mknodat(folder, bare, S_IFREG | 0600, 0);
    close(folder);
  }
  return reinterpret_cast<decltype(&shm_open)>(dlsym(RTLD_NEXT, "shm_open"))(name, flags, mode);
}

#include "daemon/preload/launcher_guard.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace beo {

void refuse_other_launcher(const char* mpi) {
  constexpr int refused = 125;
  const char* const launcher = getenv("BEO_LAUNCHER");
  if (launcher == nullptr || strcmp(launcher, mpi) == 0) return;
  fprintf(
      stderr,
      "beoctl: this program loads another MPI than the launcher's, so every rank would run alone; "
      "add --mpi %s, or in a script call mpirun.%s\n",
      mpi, mpi);
  _exit(refused);
}

}  // namespace beo

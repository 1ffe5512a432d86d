#include "daemon/finalize/launcher_guard.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace beo {

bool is_launched_by(const char* mpi) {
  const char* const launcher = getenv("BEO_LAUNCHER");
  return launcher != nullptr && strcmp(launcher, mpi) == 0;
}

void refuse_other_launcher(const char* mpi) {
  constexpr int refused = 125;
  if (getenv("BEO_LAUNCHER") == nullptr || is_launched_by(mpi)) return;
  fprintf(
      stderr,
      "beoctl: this program loads another MPI than the launcher's, so every rank would run alone; "
      "add --mpi %s, or in a script call mpirun.%s\n",
      mpi, mpi);
  _exit(refused);
}

}  // namespace beo

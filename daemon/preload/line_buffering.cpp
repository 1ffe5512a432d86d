// C's stdio holds back what goes into a pipe until 4 KiB have come together, and that is lost if
// the rank is killed. A terminal would cure it too, but programs print other things to those.

#include <sys/stat.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lib/mpi/stdio_variables.h"

namespace beo {
namespace {

// The job's own pipes and files keep their buffers, and their speed.
[[gnu::constructor]] void flush_each_line() {
  struct stat out{};
  if (fstat(STDOUT_FILENO, &out) != 0 || !S_ISFIFO(out.st_mode)) return;
  char inode[24] = {};
  snprintf(inode, sizeof inode, ":%llu:", static_cast<unsigned long long>(out.st_ino));
  const char* const pipes = getenv(output_pipes_variable);
  // Under a real mpirun the step does not know which pipe that reads.
  const bool is_under_mpirun = getenv("BEO_NODE_STEP") != nullptr && getenv("BEO_RANK") == nullptr;
  if (is_under_mpirun || (pipes != nullptr && strstr(pipes, inode) != nullptr))
    setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace
}  // namespace beo

// An mpirun in a script hands its whole environment to the ranks, over what their own steps have
// set. So this takes back what holds only for the script's own processes, on the head.

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "lib/mpi/stdio_variables.h"

namespace beo {
namespace {

bool is_an_mpirun() {
  for (const char* start : {"mpiexec", "mpirun", "orterun", "prterun", "oshrun"}) {
    if (strncmp(program_invocation_short_name, start, strlen(start)) == 0) return true;
  }
  return false;
}

[[gnu::constructor]] void forget_the_head() {
  if (!is_an_mpirun() || getenv("BEO_MACHINEFILE") == nullptr) return;
  const char* const given = getenv(script_gpus_variable);
  const char* const visible = getenv("CUDA_VISIBLE_DEVICES");
  if (given != nullptr && visible != nullptr && strcmp(given, visible) == 0)
    unsetenv("CUDA_VISIBLE_DEVICES");

  char* const list = getenv("LD_PRELOAD");
  char* const name = list == nullptr ? nullptr : strstr(list, "/libbeo-stdio.so");
  if (name == nullptr) return;
  char* start = name;
  while (start > list && start[-1] != ':' && start[-1] != ' ') --start;
  const char* const after = name + strcspn(name, ": ");
  memmove(start, after, strlen(after) + 1);
  if (*list == '\0') unsetenv("LD_PRELOAD");
}

}  // namespace
}  // namespace beo

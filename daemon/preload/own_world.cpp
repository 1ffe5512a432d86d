// An MPI program that a rank's own MPI program starts, as with system() or Python's subprocess,
// inherits the variables that make it that very rank. It would hang, or take over its parent's
// place. So this takes them away before main, and the library then runs as a world of one.
//
// It edits the environment by hand and in place: bash has a setenv of its own, which does not work
// this early, and Go finds the auxiliary vector by the length of the list.

#include <fcntl.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "lib/pmi/notes.h"

namespace beo {
namespace {

const char* value_of(const char* name) {
  const size_t length = strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') return *entry + length + 1;
  }
  return nullptr;
}

pid_t parent_of(pid_t pid) {
  char text[128] = {};
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  const ssize_t count = read(file, text, sizeof text - 1);
  close(file);
  if (count <= 0) return 0;
  text[count] = '\0';
  const char* const after_name = strrchr(text, ')');  // ") S 812 ..."
  return after_name == nullptr || strlen(after_name) < 4 ? 0 : atoi(after_name + 4);
}

bool descends_from_mpi_program() {
  const char* const link = value_of(pmi::program_link_variable);
  char text[16] = {};
  if (link == nullptr || readlink(link, text, sizeof text - 1) <= 0) return false;
  const pid_t program = atoi(text);
  pid_t ancestor = getppid();
  while (ancestor > 1 && ancestor != program) ancestor = parent_of(ancestor);
  return ancestor == program;
}

// Open MPI 4 adds the last four itself, in MPI_Init.
bool ties_to_rank(const char* entry) {
  const auto starts_with = [&](const char* start) {
    return strncmp(entry, start, strlen(start)) == 0;
  };
  if (starts_with("PMIX_MCA_") || starts_with("PMIX_PREFIX=") || starts_with("PMIX_INSTALL_"))
    return false;
  for (const char* start : {"BEO_PMI_", "PMI_", "PMIX_", "MPI_LOCAL", "OMPI_COMM_WORLD_",
                            "OMPI_UNIVERSE_SIZE=", "OMPI_MCA_schizo=", "OMPI_MCA_orte_hnp_uri=",
                            "OMPI_MCA_pmix_server_uri=", "OMPI_PARENT_PORT=", "OMPI_MCA_ess=",
                            "OMPI_MCA_pmix=", "OMPI_MCA_orte_ess_", "OMPI_APP_CTX_NUM_PROCS="}) {
    if (starts_with(start)) return true;
  }
  return false;
}

[[gnu::constructor]] void leave_parents_world() {
  // Open MPI 4 would start an orted for it, which a node need not have.
  static char in_their_place[] = "OMPI_MCA_ess_singleton_isolated=1";
  if (!descends_from_mpi_program()) return;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (ties_to_rank(*entry)) *entry = in_their_place;
  }
}

}  // namespace
}  // namespace beo

// Open MPI's ranks talk to their launcher through libpmix, past the step. So these tell the step of
// init, abort and finalize, in the words that it hears from MPICH's ranks.
#include <dlfcn.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "daemon/finalize/barrier.h"
#include "daemon/finalize/launcher_guard.h"

extern "C" {
[[gnu::visibility("default")]] int PMIx_Init(void* self, void* infos, size_t count);
[[gnu::visibility("default")]] int PMIx_Spawn(const void* infos, size_t count, const void* programs,
                                              size_t program_count, char* name);
[[gnu::visibility("default")]] int PMIx_Finalize(const void* infos, size_t count);
[[gnu::visibility("default")]] int PMIx_Abort(int status, const char* message, void* ranks,
                                              size_t count);
}

namespace beo {
namespace {

constexpr int pmix_error = -1;

// Either library may have been loaded out of the global scope.
template <typename Function>
Function* function_of(const char* library_name, const char* name) {
  void* function = dlsym(RTLD_NEXT, name);
  if (void* const library =
          function == nullptr ? dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
    function = dlsym(library, name);
    dlclose(library);
  }
  return reinterpret_cast<Function*>(function);
}

template <typename Function>
Function* real_pmix(const char* name) {
  return function_of<Function>("libpmix.so.2", name);
}

// Open MPI also lets go of PMIx when a rank just exits.
bool is_in_mpi_finalize() {
  auto* const ask = function_of<int(int*)>("libmpi.so.40", "PMPI_Finalized");
  int is_finalized = 1;
  if (ask != nullptr) ask(&is_finalized);
  return is_finalized != 0;
}

void tell_step(const char* line) {
  if (is_launched_by("openmpi")) send(launcher_socket(), line, strlen(line), MSG_NOSIGNAL);
}

}  // namespace
}  // namespace beo

int PMIx_Init(void* self, void* infos, size_t count) {
  if (dlopen("libopen-rte.so.40", RTLD_LAZY | RTLD_NOLOAD) != nullptr)
    beo::refuse_other_launcher("openmpi");
  beo::tell_step("cmd=init\n");
  auto* const real = beo::real_pmix<decltype(PMIx_Init)>("PMIx_Init");
  return real == nullptr ? beo::pmix_error : real(self, infos, count);
}

int PMIx_Finalize(const void* infos, size_t count) {
  if (beo::is_in_mpi_finalize()) beo::tell_step("cmd=finalize\n");
  auto* const real = beo::real_pmix<decltype(PMIx_Finalize)>("PMIx_Finalize");
  return real == nullptr ? beo::pmix_error : real(infos, count);
}

int PMIx_Spawn(const void* infos, size_t count, const void* programs, size_t program_count,
               char* name) {
  beo::tell_step("cmd=spawn\n");
  auto* const real = beo::real_pmix<decltype(PMIx_Spawn)>("PMIx_Spawn");
  return real == nullptr ? beo::pmix_error : real(infos, count, programs, program_count, name);
}

int PMIx_Abort(int status, const char* message, void* ranks, size_t count) {
  std::array<char, 48> line{};
  snprintf(line.data(), line.size(), "cmd=abort exitcode=%d\n", status);
  fflush(nullptr);  // the step kills a rank that has aborted
  beo::tell_step(line.data());
  auto* const real = beo::real_pmix<decltype(PMIx_Abort)>("PMIx_Abort");
  return real == nullptr ? beo::pmix_error : real(status, message, ranks, count);
}

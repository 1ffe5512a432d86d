// Tells the step who ends an MPI program: the program itself, or its MPI library. When a rank
// dies, the libraries of its peers end them within a millisecond, and they must not get the blame.

#include "daemon/preload/endings.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "daemon/preload/caller.h"
#include "daemon/preload/launcher_guard.h"
#include "daemon/preload/libc_function.h"
#include "daemon/preload/step_contact.h"
#include "lib/pmi/notes.h"

namespace beo {
namespace {

LibcFunction<void(int)> real_exit("exit");
LibcFunction<void()> real_abort("abort");

[[gnu::constructor]] void find_functions_for_endings() {
  real_exit.get();
  real_abort.get();
}

// The MPI library, and those that carry its messages.
bool is_in_mpi_library(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return false;
  const char* const name = basename(info.dli_fname);
  for (const char* start : {"libmpi.so", "libmpich.so", "libucs.so", "libucp.so", "libuct",
                            "libfabric.so", "libopen-pal", "libopen-rte", "mca_"}) {
    if (strncmp(name, start, strlen(start)) == 0) return true;
  }
  return false;
}

void note_if_fatal(const void* address) {
  if (has_step() && is_in_mpi_library(address)) tell_step(pmi::note::fatal);
}

uintptr_t instruction_of([[maybe_unused]] const ucontext_t& context) {
#if defined(__x86_64__)
  return context.uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return context.uc_mcontext.pc;
#else
  return 0;
#endif
}

void on_crash(int number, siginfo_t* /*info*/, void* context) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  note_if_fatal(reinterpret_cast<void*>(instruction_of(*static_cast<ucontext_t*>(context))));
  signal(number, SIG_DFL);
  raise(number);
}

// A communicator is an int in MPICH and a pointer in Open MPI; a register holds either.
using Abort = int(uintptr_t communicator, int code);

int abort_as_asked(const char* name, void* return_address, uintptr_t communicator, int code) {
  if (has_step()) {
    char note[32] = {};
    snprintf(note, sizeof note, "%s%d", pmi::note::abort, code);
    tell_step(note);
  }
  const Caller caller(return_address);
  for (const char* library : {"libmpi.so.12", "libmpich.so.12", "libmpi.so.40"}) {
    if (auto* const real = caller.next_function<Abort>(name, library))
      return real(communicator, code);
  }
  exit(code);
}

// Open MPI also lets go of PMIx when a program just exits.
bool skips_mpi_finalize(const Caller& caller) {
  const auto says_yes = [&](const char* question) {
    auto* const ask = caller.next_function<int(int*)>(question, "libmpi.so.40");
    int answer = 0;
    return ask != nullptr && ask(&answer) == 0 && answer != 0;
  };
  return says_yes("PMPI_Initialized") && !says_yes("PMPI_Finalized");
}

template <typename Function, typename... Arguments>
int call_pmix(const char* name, void* return_address, Arguments... arguments) {
  constexpr int pmix_error = -1;
  auto* const real = Caller(return_address).next_function<Function>(name, "libpmix.so.2");
  return real == nullptr ? pmix_error : real(arguments...);
}

}  // namespace

void note_crashes() {
  struct sigaction action{};
  if (!has_step() || sigaction(SIGSEGV, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
    return;
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace beo

#pragma GCC visibility push(default)
extern "C" {

// MPICH tells its process manager only of an abort of MPI_COMM_WORLD.
int MPI_Abort(uintptr_t communicator, int code) {
  return beo::abort_as_asked("MPI_Abort", __builtin_return_address(0), communicator, code);
}

// Fortran's bindings call this one.
int PMPI_Abort(uintptr_t communicator, int code) {
  return beo::abort_as_asked("PMPI_Abort", __builtin_return_address(0), communicator, code);
}

void exit(int code) noexcept {
  beo::note_if_fatal(__builtin_return_address(0));
  beo::real_exit.get()(code);
  __builtin_unreachable();
}

void abort() noexcept {
  beo::note_if_fatal(__builtin_return_address(0));
  beo::real_abort.get()();
  __builtin_unreachable();
}

int PMIx_Init(void* self, void* infos, size_t count) {
  if (dlopen("libopen-rte.so.40", RTLD_LAZY | RTLD_NOLOAD) != nullptr)
    beo::refuse_other_launcher("openmpi");
  return beo::call_pmix<decltype(PMIx_Init)>("PMIx_Init", __builtin_return_address(0), self, infos,
                                             count);
}

int PMIx_Finalize(const void* infos, size_t count) {
  if (beo::skips_mpi_finalize(beo::Caller(__builtin_return_address(0))))
    beo::tell_step(beo::pmi::note::quit);
  return beo::call_pmix<decltype(PMIx_Finalize)>("PMIx_Finalize", __builtin_return_address(0),
                                                 infos, count);
}

int PMIx_Abort(int status, const char* message, void* ranks, size_t count) {
  fflush(nullptr);  // the step kills a rank that has aborted
  return beo::call_pmix<decltype(PMIx_Abort)>("PMIx_Abort", __builtin_return_address(0), status,
                                              message, ranks, count);
}

}  // extern "C"
#pragma GCC visibility pop

#include "daemon/finalize/crash_note.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "lib/mpi/crash_words.h"

namespace beo {
namespace {

constinit const void* watched_library = nullptr;

const void* library_at(uintptr_t address) {
  Dl_info info{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return dladdr(reinterpret_cast<void*>(address), &info) != 0 ? info.dli_fbase : nullptr;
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
  if (library_at(instruction_of(*static_cast<ucontext_t*>(context))) == watched_library) {
    [[maybe_unused]] const ssize_t count =
        write(STDERR_FILENO, crash_words, std::string_view(crash_words).size());
  }
  signal(number, SIG_DFL);
  raise(number);
}

}  // namespace

void note_crashes_in(void* function) {
  struct sigaction action{};
  if (function == nullptr || sigaction(SIGSEGV, nullptr, &action) != 0 ||
      action.sa_handler != SIG_DFL)
    return;
  watched_library = library_at(reinterpret_cast<uintptr_t>(function));
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace beo

// Cures the hang in MPI_Finalize of MPICH before 4.2 on UCX, when preloaded into every rank.
//
// That MPICH flushes its endpoints and then blocks in a PMI barrier. Over TCP a flush needs an
// answer, which a peer that is in the barrier already never gives. So the first flush becomes a
// barrier during which UCX is driven. Past it every rank has received all that it wanted, and the
// flushes are skipped. MPICH's own barrier follows, so no rank closes a socket that a peer polls.
//
// All ranks must take the extra barrier or none. They do: MPICH disconnects only in its last
// finalize, always at least from itself, and on the same condition as it takes its own barrier.
//
// Every process of a job loads this, so it needs only libc and does next to nothing at its start.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "daemon/preload/barrier.h"
#include "daemon/preload/caller.h"
#include "daemon/preload/endings.h"
#include "daemon/preload/launcher_guard.h"

// From UCX's stable ABI.
using UcxStatus = int8_t;
constexpr UcxStatus ucx_ok = 0;
constexpr UcxStatus ucx_unsupported = -22;

extern "C" {
[[gnu::visibility("default")]] UcxStatus ucp_worker_create(void* context, const void* parameters,
                                                           void** worker);
[[gnu::visibility("default")]] void* ucp_disconnect_nb(void* endpoint);
}

namespace beo {
namespace {

// For one of configure's --with-pmi, --with-pmilib and --with-pmix.
bool keeps_own_pmi_client(const char* option) {
  const char* value = option + strcspn(option, "= '\n");
  if (*value++ != '=') return false;
  const size_t length = strcspn(value, " '\n");
  for (const char* known : {"no", "default", "simple", "pmi1", "mpich", "install"}) {
    if (length == strlen(known) && strncmp(value, known, length) == 0) return true;
  }
  return false;
}

// Whether an MPI library that uses UCX, and describes itself so in MPI_Get_library_version, both
// hangs at exit and speaks PMI-1: MPICH before 4.2, with its own PMI client.
bool is_affected_build(const char* description) {
  int major = 0;
  int minor = 0;
  if (sscanf(description, "MPICH Version: %4d.%4d", &major, &minor) != 2) return false;
  if (major > 4 || (major == 4 && minor >= 2)) return false;
  for (const char* rest = description; (rest = strstr(rest, "--with-pmi")) != nullptr; ++rest) {
    if (!keeps_own_pmi_client(rest)) return false;
  }
  return true;
}

constexpr int most_workers = 64;                // MPICH's limit on virtual interfaces
constexpr size_t library_version_limit = 8192;  // its MPI_MAX_LIBRARY_VERSION_STRING

// Only MPICH's init and finalize touch this, and they never overlap.
struct UcxState {
  int launcher = -1;
  unsigned (*progress)(void* worker) = nullptr;
  void* workers[most_workers] = {};
  int worker_count = 0;
  bool past_barrier = false;
};
constinit UcxState ucx;

bool switched_off() {
  const char* const value = getenv("BEO_FINALIZE_CURE");
  return value != nullptr && strcmp(value, "0") == 0;
}

bool is_affected_mpich(const Caller& caller) {
  auto* const describe = caller.own_function<int(char*, int*)>("PMPI_Get_library_version");
  char description[library_version_limit] = {};
  int length = 0;
  return describe != nullptr && describe(description, &length) == 0 &&
         is_affected_build(description);
}

void remember(const Caller& mpich, void* worker) {
  if (ucx.past_barrier) ucx = {};  // MPI sessions can start the library anew
  ucx.progress = mpich.ucx_function<unsigned(void*)>("ucp_worker_progress");
  ucx.launcher = ucx.progress != nullptr ? launcher_socket() : -1;
  if (ucx.worker_count < most_workers) ucx.workers[ucx.worker_count++] = worker;
}

bool drive_workers() {
  unsigned events = 0;
  for (int i = 0; i < ucx.worker_count; ++i) events += ucx.progress(ucx.workers[i]);
  return events != 0;
}

}  // namespace
}  // namespace beo

UcxStatus ucp_worker_create(void* context, const void* parameters, void** worker) {
  using namespace beo;
  const Caller caller(__builtin_return_address(0));
  auto* const create = caller.ucx_function<decltype(ucp_worker_create)>("ucp_worker_create");
  if (create == nullptr) return ucx_unsupported;
  if (is_affected_mpich(caller)) refuse_other_launcher("mpich");
  const UcxStatus status = create(context, parameters, worker);
  if (status == ucx_ok && !switched_off() && is_affected_mpich(caller)) remember(caller, *worker);
  if (caller.own_function<void>("PMPI_Get_library_version") != nullptr) note_crashes();
  return status;
}

void* ucp_disconnect_nb(void* endpoint) {
  using namespace beo;
  const Caller caller(__builtin_return_address(0));
  if (is_affected_mpich(caller) && ucx.launcher >= 0) {
    if (!ucx.past_barrier) barrier_with_progress(ucx.launcher, drive_workers);
    ucx.past_barrier = true;
    return nullptr;  // done; the endpoint goes with its worker
  }
  auto* const disconnect = caller.ucx_function<decltype(ucp_disconnect_nb)>("ucp_disconnect_nb");
  if (disconnect != nullptr) return disconnect(endpoint);
  return reinterpret_cast<void*>(intptr_t{ucx_unsupported});  // NOLINT(performance-no-int-to-ptr)
}

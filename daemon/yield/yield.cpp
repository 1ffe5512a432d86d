// Preloaded into ranks that outnumber their node's cores, and into no others.
//
// MPICH waits for a message by polling UCX without a pause. On a shared core it thereby keeps the
// very rank that it waits for from running, for a whole time slice. This gives the core away.
#include <sched.h>

#include "daemon/preload/caller.h"

extern "C" [[gnu::visibility("default")]] unsigned ucp_worker_progress(void* worker);

namespace beo {
namespace {

using Progress = decltype(ucp_worker_progress);

// An answer from a rank on another core comes sooner than this.
constexpr unsigned idle_polls_before_yield = 32;
constexpr unsigned workers_remembered = 64;

// By worker, since a process may have loaded several copies of UCX.
struct Polling {
  void* workers[workers_remembered];
  Progress* functions[workers_remembered];
  unsigned next_entry;
  unsigned idle_polls;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Polling polling{};

Progress* progress_of(void* worker, void* return_address) {
  for (unsigned i = 0; i < workers_remembered; ++i) {
    if (polling.workers[i] == worker) return polling.functions[i];
  }
  const unsigned entry = polling.next_entry++ % workers_remembered;
  polling.workers[entry] = worker;
  return polling.functions[entry] =
             Caller(return_address).ucx_function<Progress>("ucp_worker_progress");
}

}  // namespace
}  // namespace beo

unsigned ucp_worker_progress(void* worker) {
  using namespace beo;
  Progress* const progress = progress_of(worker, __builtin_return_address(0));
  const unsigned events = progress != nullptr ? progress(worker) : 0;
  polling.idle_polls = events == 0 ? polling.idle_polls + 1 : 0;
  if (polling.idle_polls == idle_polls_before_yield) {
    polling.idle_polls = 0;
    sched_yield();
  }
  return events;
}

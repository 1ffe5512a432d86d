// The state of one PMIx server, and its line to the step. libpmix calls in from a thread of its
// own, while the main thread reads the step's messages; so every member function takes the lock.
#pragma once

#include <pmix.h>
#include <pmix_server.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "lib/pmi/world.h"

namespace beo::pmix {

// libpmix, loaded at run time. The server takes the very copy that the rank has loaded, where it
// can: that one is there on every node that can run the program, and is as new as its clients.
//
// Only functions that PMIx has had since version 3 are used, and none of its macros, which call
// other functions from one release to the next.
struct Library {
  // Throws if there is none.
  explicit Library(pid_t client);

  decltype(&PMIx_server_init) server_init;
  decltype(&PMIx_server_register_nspace) register_nspace;
  decltype(&PMIx_server_register_client) register_client;
  decltype(&PMIx_server_dmodex_request) dmodex_request;
  decltype(&PMIx_Error_string) error_string;
};

class Server {
 public:
  using OnAnswer = std::function<void(const wire::PmiAnswer&)>;

  Server(const Library& library, wire::PmixSetup setup, int step)
      : library_(library), setup_(std::move(setup)), step_(step) {}

  // These two are for the main thread, and throw if libpmix refuses.
  void start(pmix_server_module_t& upcalls);
  void obey(const wire::ToPmix& order);

  void tell(const wire::FromPmix& news);
  void ask(wire::PmiRequest request, OnAnswer on_answer);

  [[nodiscard]] const wire::PmixSetup& setup() const { return setup_; }

  // Null if the namespace is not one of this job's. Worlds are never removed.
  [[nodiscard]] const pmi::World* world_of(const pmix_proc_t& process);
  [[nodiscard]] std::optional<wire::Process> find(const pmix_proc_t& process);

  // While a node's agent is away, its ranks can hear of a spawned world before its step does. If
  // that is so for one of these processes, this returns true, and calls `retry` after the next
  // world.
  [[nodiscard]] bool waits_for_a_world(std::span<const pmix_proc_t> processes,
                                       std::function<void()> retry);

  // A fence of these processes, or nothing if one of them is unknown. Fences of one `purpose` and
  // the same processes are matched in order.
  [[nodiscard]] std::optional<wire::PmiRequest> fence_of(std::string_view purpose,
                                                         std::span<const pmix_proc_t> processes);

 private:
  struct Open {
    OnAnswer on_answer;
    wire::PmiAnswer received;
  };

  void check(pmix_status_t status, const char* call) const;
  void add_world(const wire::World& description);
  void fetch(const wire::PmiRequest& request);
  void take_answer(const wire::PmiAnswer& part);

  const Library& library_;
  const wire::PmixSetup setup_;
  const int step_;
  std::mutex mutex_;
  std::map<std::string, pmi::World, std::less<>> worlds_;  // by namespace
  std::map<uint64_t, Open> open_requests_;
  std::vector<std::function<void()>> retries_;
  uint64_t last_id_ = 0;
};

}  // namespace beo::pmix

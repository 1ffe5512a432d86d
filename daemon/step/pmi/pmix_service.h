// PMIx for this node's ranks: the protocol of Open MPI, and of some builds of MPICH. Only libpmix
// speaks it, which costs 9 MB and several threads. So it runs in a helper process, beo-pmix, which
// starts when the first rank connects.
//
// A PMIx server cannot forget a program, and a rank's shell may run several in turn. So the ranks'
// first programs, with all that those spawn, are generation 1 and share a helper; their second
// programs are generation 2 and get a new one, and so on.
#pragma once

#include <map>
#include <vector>

#include "daemon/step/pmi/members.h"
#include "daemon/step/pmi/pmix_helper.h"
#include "daemon/step/pmi/pmix_port.h"
#include "lib/pmi/exchange.h"

namespace beo::step {

class PmixService {
 public:
  // `setup` is that of every generation.
  PmixService(Context& context, wire::PmixSetup setup, Members& members, pmi::Exchange& exchange);

  // Returns the rank's port.
  [[nodiscard]] uint16_t open(uint32_t rank);
  void close(uint32_t rank);

  // Opens the ports of all ranks, present and future, for connections.
  void listen();

  void add_world(const pmi::World& world);
  void fetch(const wire::PmiRequest& request, pmi::OnAnswer on_answer);
  void arm(Poller& poller);

  // Takes in all that the helpers have said so far.
  void drain();

  // Throws if a helper has died.
  void reaped(pid_t pid, int status);
  void stop();

 private:
  void accept(uint32_t rank);
  PmixHelper& helper_for(uint32_t generation, pid_t client);
  void stop_idle_helpers();
  void on_news(uint32_t generation, const wire::FromPmix& news);
  void ask(uint32_t generation, const wire::PmiRequest& request);

  Context& context_;
  wire::PmixSetup setup_;
  Members& members_;
  pmi::Exchange& exchange_;
  bool listens_;
  std::map<uint32_t, PmixPort> ports_;        // by rank
  std::map<uint32_t, uint32_t> generations_;  // by rank, of its last program
  std::map<uint32_t, PmixHelper> helpers_;    // by generation
  std::vector<std::pair<wire::PmiRequest, pmi::OnAnswer>> early_fetches_;
};

}  // namespace beo::step

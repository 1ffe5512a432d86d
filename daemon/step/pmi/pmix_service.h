// PMIx for this node's ranks: the protocol of Open MPI, and of some builds of MPICH. Only libpmix
// speaks it, which costs 9 MB and several threads. So it runs in a helper process, beo-pmix, which
// starts when the first rank connects.
//
// A PMIx server cannot forget a program, and a rank's shell may run several in turn. So the ranks'
// first programs, with all that those spawn, are generation 1 and share a helper; their second
// programs are generation 2 and get a new one, and so on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "daemon/step/pmi/members.h"
#include "daemon/step/pmi/pmix_helper.h"
#include "lib/base/os/fd.h"
#include "lib/pmi/exchange.h"

namespace beo::step {

// The loopback port at which one rank reaches PMIx. PMIx knows no other way than TCP, and believes
// whatever a client says about itself. So the step owns the port, and passes on only connections
// that the kernel shows to come from that rank's processes.
class PmixPort {
 public:
  // Reserves a number. Nothing can connect until `listen`, which most jobs never need.
  PmixPort();
  void listen();

  [[nodiscard]] uint16_t number() const { return number_; }

  // Negative unless it listens.
  [[nodiscard]] int fd() const { return listens_ ? socket_.get() : -1; }

  struct Client {
    Fd connection;
    pid_t pid = 0;
  };

  // Hangs up on anyone but the process `rank` and those that it has started.
  [[nodiscard]] std::optional<Client> accept(pid_t rank) const;

 private:
  Fd socket_;
  uint16_t number_ = 0;
  bool listens_ = false;
};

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

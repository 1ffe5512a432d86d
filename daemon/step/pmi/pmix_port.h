// The loopback port at which one rank reaches PMIx. PMIx knows no other way than TCP, and believes
// whatever a client says about itself. So the step owns the port, and passes on only connections
// that the kernel shows to come from that rank's processes.
#pragma once

#include <sys/types.h>
#include <cstdint>
#include <optional>

#include "lib/base/fd.h"

namespace beo::step {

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

}  // namespace beo::step

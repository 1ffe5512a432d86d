// PMI-1 over the socket that each rank inherits. The protocol itself is in lib/pmi.
#pragma once

#include <map>
#include <string>

#include "daemon/step/pmi/members.h"
#include "lib/pmi/pmi1_server.h"

namespace beo::step {

class Pmi1Service final : private pmi::Pmi1Server::Host {
 public:
  Pmi1Service(std::string name, Members& members, pmi::Exchange& exchange)
      : members_(members), server_(std::move(name), exchange, *this) {}

  // Returns the rank's end.
  [[nodiscard]] Fd open(uint32_t rank);
  void arm(Poller& poller);

  // Takes in the last words of a rank that has ended.
  void close(uint32_t rank);

 private:
  struct Connection {
    Fd socket;
    pmi::Pmi1Reader reader;
    std::string unsent;
  };

  bool receive(uint32_t rank);
  static void send_unsent(Connection& connection);

  void reply(uint32_t rank, const std::string& line) override;
  uint32_t on_init(uint32_t rank) override;
  void on_finalize(uint32_t rank) override;
  void on_abort(uint32_t rank, int code, bool by_library) override;

  Members& members_;
  pmi::Pmi1Server server_;
  std::map<uint32_t, Connection> connections_;
  pid_t writer_ = 0;  // of the command that is being served
};

}  // namespace beo::step

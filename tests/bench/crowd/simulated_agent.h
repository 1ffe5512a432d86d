#pragma once

#include <memory>

#include "lib/net/tls.h"
#include "lib/wire/enrol.pb.h"
#include "tests/bench/crowd/simulated_node.h"

namespace beo::bench {

// A real TLS link with a key of its own, dialled and kept as an agent does.
class SimulatedAgent {
 public:
  SimulatedAgent(net::Loop& loop, wire::Enrolment enrolment, const wire::Topology& topology);

 private:
  void dial();
  void redial();
  void obey(std::string_view frame);
  void beat(Millis delay, Millis interval);

  net::Loop& loop_;
  wire::Enrolment enrolment_;
  SimulatedNode node_;
  net::Timer timer_;
  std::unique_ptr<net::Channel> link_;
  Millis retry_;
};

}  // namespace beo::bench

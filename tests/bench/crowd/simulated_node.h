#pragma once

#include <functional>
#include <map>
#include <random>

#include "lib/wire/link.pb.h"

namespace beo::bench {

// What a node says. Its load is random, and it really looks at the share. Its ranks are no
// processes: `true` ends at once, and any other when it is stopped. It cannot run MPI.
class SimulatedNode {
 public:
  using Say = std::function<void(const wire::FromAgent&)>;

  SimulatedNode(const wire::Topology& topology, Say say)
      : topology_(topology), say_(std::move(say)) {}

  void greet(const std::string& address);
  void report_load();
  void obey(const wire::ToStep& order);
  void answer(const wire::ToProbe& question);

 private:
  wire::Sample sample();
  void report(const wire::StepId& id, const wire::StepEvent& event);
  void end_ranks(const wire::StepId& id, wire::StepSpec& step, bool as_victims);

  const wire::Topology& topology_;
  Say say_;
  std::map<std::string, wire::StepSpec> steps_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace beo::bench

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/wire/finding.pb.h"
#include "lib/wire/topology.pb.h"

namespace beo {

struct BadShare {
  const wire::ShareVerdict* verdict;
  bool tolerated = false;
};

// What the scheduler knows of a node. Slot i is core i, as far as there are cores.
struct NodeView {
  std::string name;
  bool linked = true;
  bool drained = false;
  bool practice = false;
  int slots = 0;
  std::vector<uint32_t> free_slots;
  const wire::Topology* topology = nullptr;
  std::vector<float> core_busy;  // measured, from 0 to 1; may be short

  bool expected_back = false;  // down, but not for long yet
  bool remote = false;
  std::vector<BadShare> bad_shares;
  std::string architecture;  // empty if it has never been up

  [[nodiscard]] int free() const { return static_cast<int>(free_slots.size()); }
  [[nodiscard]] float busy(uint32_t slot) const {
    return slot < core_busy.size() ? core_busy[slot] : 0;
  }
};

}  // namespace beo

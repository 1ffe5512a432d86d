#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/wire/finding.pb.h"
#include "lib/wire/topology.pb.h"

namespace beo {

struct BadShare {
  const wire::ShareVerdict* verdict;
  bool tolerated = false;
};

struct GpuView {
  enum State { free, taken, foreign, hung };

  std::string uuid;
  State state = taken;
  std::optional<uint32_t> numa_node;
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
  uint64_t memory = 0;
  uint64_t free_memory = 0;  // what no --mem has asked for
  std::vector<GpuView> gpus;
  bool needs_upgrade = false;  // until which it takes no job

  [[nodiscard]] int free() const { return static_cast<int>(free_slots.size()); }
  [[nodiscard]] int count_gpus(GpuView::State state) const {
    return static_cast<int>(std::ranges::count(gpus, state, &GpuView::state));
  }
  [[nodiscard]] float busy(uint32_t slot) const {
    return slot < core_busy.size() ? core_busy[slot] : 0;
  }
};

// Finds nodes by name. It searches for the first few, and makes an index for more.
class NodeFinder {
 public:
  explicit NodeFinder(std::span<const NodeView> nodes) : nodes_(nodes) {}

  [[nodiscard]] std::optional<size_t> index_of(const std::string& name);

  // Throws if there is none.
  [[nodiscard]] const NodeView& operator()(const std::string& name);

 private:
  std::span<const NodeView> nodes_;
  std::unordered_map<std::string_view, size_t> index_;
  int searches_ = 0;
};

}  // namespace beo

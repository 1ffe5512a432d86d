// The arithmetic of placement: how many ranks go to each node.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace beo {

struct Shape {
  int ranks = 0;
  int nodes = 0;        // exactly this many, unless 0
  int per_node = 0;     // at most, unless 0; then `nodes` is set too
  bool spread = false;  // use as many nodes as possible instead of as few
};

// A node's room, counted in ranks.
struct Room {
  int free = 0;
  int total = 0;
  float load = 0;  // on its free cores, from 0 to 1
};

// Fills the fewest nodes that can hold the job, least loaded first: ranks that share a node talk
// through memory instead of Ethernet. Nothing if the free room is too small.
[[nodiscard]] std::optional<std::vector<int>> fit(const Shape& shape, std::span<const Room> rooms);

// For a job that does not fit: overloads all nodes in the same proportion.
[[nodiscard]] std::vector<int> overfill(const Shape& shape, std::span<const Room> rooms);

}  // namespace beo

// Backfill. The first job that waits for a node claims what it will need there, and later jobs get
// only the rest, unless their time limit has them gone before it could start.
#pragma once

#include <optional>
#include <unordered_map>

#include "lib/base/clock.h"
#include "lib/schedule/place.h"

namespace beo {

// A running job that has a time limit.
struct Tenant {
  const wire::Placement* placement;
  Time ends;
};

class Claims {
 public:
  // In the order of the queue. `tenants` are in the order of their ends.
  void add(uint64_t job, const wire::Demand& demand, const Wait& wait,
           std::span<const NodeView> nodes, std::span<const Tenant> tenants);

  // The nodes as they are for a later job, which `ends` by then if it starts now.
  [[nodiscard]] std::vector<NodeView> left_of(std::span<const NodeView> nodes,
                                              std::optional<Time> ends) const;

  // The first job that has a claim on any of them, or on any at all if none is named.
  [[nodiscard]] std::optional<uint64_t> first_on(const std::vector<std::string>& nodes) const;

  // Whether some claim has a known start, before which a short job could run.
  [[nodiscard]] bool has_gap() const;

  [[nodiscard]] bool empty() const { return claims_.empty(); }
  [[nodiscard]] size_t size() const { return claims_.size(); }

 private:
  struct Claim {
    uint64_t job = 0;
    int64_t slots = 0;  // these three are of what is free now
    int64_t gpus = 0;
    uint64_t memory = 0;
    Time from = Time::min();
  };

  bool add_dated(uint64_t job, const wire::Demand& demand, std::span<const NodeView> nodes,
                 std::span<const Tenant> tenants);

  std::unordered_map<std::string, Claim> claims_;
  int forecasts_ = 0;
};

}  // namespace beo

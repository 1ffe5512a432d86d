// Decides where a job runs, or why it must wait. The reason comes from the code that decides, so
// it cannot be out of step with it.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lib/schedule/node_view.h"
#include "lib/wire/job.pb.h"

namespace beo {

inline constexpr uint32_t max_ranks = 65'536;
inline constexpr uint32_t max_slots = 4096;  // on one node
// Unless the node has more slots. Far more than is useful, and short of a fork bomb.
inline constexpr int max_ranks_on_a_node = 1024;

struct Wait {
  std::string reason;
  std::vector<std::string> wanted;  // nodes on which it waits for room
  bool is_for_slots = false;
};

using Decision = std::variant<wire::Placement, Wait>;

// Throws if no amount of waiting would help. A job that `has_waited` does not settle for less
// because a node is away for a moment.
[[nodiscard]] Decision place(const wire::Demand& demand, std::span<const NodeView> nodes,
                             bool has_waited = false);

}  // namespace beo

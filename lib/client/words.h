// The words for states and commands that tables, JSON and the dashboard share.
#pragma once

#include <map>
#include <string>

#include "lib/base/clock.h"
#include "lib/wire/control.pb.h"

namespace beo {

[[nodiscard]] std::string state_of(const wire::NodeInfo& node);
[[nodiscard]] std::string state_of(const wire::Job& job);

// "40 of 100 tasks done, 2 failed, 8 running".
[[nodiscard]] std::string progress_of(const wire::TaskCounts& tasks);

// Why it waits, or why it ended as it did.
[[nodiscard]] std::string reason_of(const wire::Job& job);

[[nodiscard]] std::string command_line(const wire::Job& job);
[[nodiscard]] std::string nodes_of(const wire::Job& job);
[[nodiscard]] Millis run_time(const wire::Job& job);

struct RankFacts {
  const std::string* node;
  const wire::RankPlace* place;
  const wire::RankExit* exit;           // null until it has ended
  const wire::Problem* miss = nullptr;  // why an exec has no result from it
};
[[nodiscard]] std::map<uint32_t, RankFacts> ranks_of(const wire::Job& job);

// "3 nodes up, 1 down (node2); 2 of 12 slots in use".
[[nodiscard]] std::string summary_of(const wire::Status& status);

}  // namespace beo

// What the controller, agents and steps agree on: a step's name and folder, by which an agent finds
// it again, and the orders to stop.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/wire/step.pb.h"

namespace beo::wire {

// "12.1.ranks".
[[nodiscard]] std::string step_name(const StepId& id);
[[nodiscard]] std::optional<StepId> parse_step_name(std::string_view name);

// Beside its folder, which only some steps need. The step removes this when it exits with nothing
// left running.
[[nodiscard]] inline std::string step_socket(const std::string& folder) {
  return folder + ".socket";
}

// How long a job's processes get at each kind of end. All are gone well within ten seconds.
inline Stop make_stop(uint32_t settle_ms, uint32_t grace_ms, bool success = false) {
  Stop stop;
  stop.set_settle_ms(settle_ms);
  stop.set_grace_ms(grace_ms);
  stop.set_success(success);
  return stop;
}

// A daemon that the ranks have left may be about to end by itself.
inline Stop stop_after_success() { return make_stop(5000, 2000, true); }

// Ranks that are failing for the same reason get to say so, and the culprit to finish dying.
inline Stop stop_after_failure() { return make_stop(300, 3000); }

// Time to write a checkpoint.
inline Stop stop_on_request() { return make_stop(0, 5000); }

inline Stop stop_at_once() { return make_stop(0, 0); }

}  // namespace beo::wire

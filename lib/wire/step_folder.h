// An agent finds its steps again by their folders, whose names are their ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/wire/step.pb.h"

namespace beo::wire {

// "12.1.ranks".
[[nodiscard]] std::string step_name(const StepId& id);
[[nodiscard]] std::optional<StepId> parse_step_name(std::string_view name);

// The step removes this when it exits with nothing left running.
[[nodiscard]] inline std::string step_socket(const std::string& folder) {
  return folder + "/socket";
}

// The frame by which a step tells its agent that it has left its job, and can take another.
[[nodiscard]] const std::string& spare_again();

}  // namespace beo::wire

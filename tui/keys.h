// What each key does. It changes only the state; anything more comes back as an action.
#pragma once

#include <optional>

#include "tui/frame.h"

namespace beo::tui {

// `frame` is the one that the user is looking at.
[[nodiscard]] std::optional<Action> press(const Key& key, State& state, const Model& model,
                                          const Frame& frame);

// Moves a selection that is no longer listed to the first item.
void settle(State& state, const Model& model);

}  // namespace beo::tui

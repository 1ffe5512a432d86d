#pragma once

#include <optional>

namespace beo::client {

// From now on, the signals that steer a viewer are queued instead of killing the process, and they
// interrupt a blocked write, as alarm() does. Returns a descriptor that is readable while one is
// queued.
int catch_signals();

// For a forked child, which must not share its parent's queue.
void forget_signals();

[[nodiscard]] std::optional<int> next_signal();

// Whether one that means "leave" has come.
[[nodiscard]] bool was_told_to_leave();

}  // namespace beo::client

#pragma once

#include <optional>

#include "lib/base/fd.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

// The two ends of one of a rank's streams. Ours does not block.
struct StdioPair {
  Fd ours;
  Fd theirs;
};

[[nodiscard]] StdioPair output_pipe();
[[nodiscard]] StdioPair input_pipe();

// Nothing when the machine has run out of terminals. A `transparent` one changes no byte.
[[nodiscard]] std::optional<StdioPair> open_terminal(const wire::WindowSize& window,
                                                     bool transparent);

void set_window(int terminal, const wire::WindowSize& window);

}  // namespace beo::step

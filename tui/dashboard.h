#pragma once

#include <string>

#include "lib/client/head.h"
#include "tui/model.h"
#include "tui/state.h"

namespace beo::tui {

// Until the user quits. Returns the exit code.
[[nodiscard]] int run_dashboard(client::Head& head, Model model, State state, bool wants_ascii);

[[nodiscard]] std::string one_frame(client::Head& head, Model model, State state, int width,
                                    bool wants_ascii);

}  // namespace beo::tui

// A dialog names its job by id, so a list that moves meanwhile cannot redirect a kill.
#pragma once

#include "tui/model.h"
#include "tui/state.h"

namespace beo::tui {

[[nodiscard]] Dialog sort_menu(View view, const Pane& pane);
[[nodiscard]] Dialog job_menu(const Model& model, const std::vector<uint64_t>& jobs);
[[nodiscard]] Dialog signal_menu(const Model& model, uint64_t job);

// For the argument of a choice in the signal menu.
[[nodiscard]] Dialog signal_confirmation(const Model& model, const std::string& choice);

}  // namespace beo::tui

// Each view's list, filtered and sorted as the user asked.
#pragma once

#include <string>
#include <vector>

#include "tui/model.h"
#include "tui/state.h"

namespace beo::tui {

[[nodiscard]] std::vector<const wire::NodeInfo*> listed_nodes(const Model& model,
                                                              const State& state);
[[nodiscard]] std::vector<const wire::ProcessUse*> listed_processes(const Model& model,
                                                                    const State& state);
[[nodiscard]] std::vector<const wire::Job*> listed_jobs(const Model& model, const Pane& pane);
[[nodiscard]] std::vector<RankRow> listed_ranks(const Model& model, const State& state);

// The headings that a view's list can be sorted by. The first is its natural order.
[[nodiscard]] std::vector<std::string> sort_keys(View view);

// What can be selected in a view, in order.
struct Item {
  std::string id;
  std::string words;  // for a search
};
[[nodiscard]] std::vector<Item> items_of(View view, const Model& model, const State& state);

// In any case.
[[nodiscard]] bool matches(std::string_view words, std::string_view wanted);

}  // namespace beo::tui

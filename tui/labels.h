// The short texts that several views share.
#pragma once

#include <string>

#include "tui/canvas.h"
#include "tui/model.h"

namespace beo::tui {

[[nodiscard]] double fraction(uint64_t part, uint64_t whole);
[[nodiscard]] std::string percent_label(double percent);
[[nodiscard]] std::string size_label(uint64_t used, uint64_t total);
[[nodiscard]] std::string age_label(int64_t ms);  // in whole seconds at the finest

// "up", "drained", or with the age of its data: "stale 4s", "down 3m05s".
[[nodiscard]] Span state_label(const Model& model, const wire::NodeInfo& node);
[[nodiscard]] Span share_label(const wire::NodeInfo& node);
[[nodiscard]] Span temperature_label(const wire::NodeInfo& node, const Look& look);
[[nodiscard]] std::string network_label(const wire::NodeInfo& node, const Look& look);
[[nodiscard]] std::string jobs_label(const Model& model, const wire::NodeInfo& node);
[[nodiscard]] Span state_label(const wire::Job& job);

// In use now, or at its peak once it has ended.
[[nodiscard]] uint64_t memory_of(const RankRow& row);

// How it ended, or what is amiss with it. Empty if it is simply working.
[[nodiscard]] Span note_on(const Model& model, const RankRow& row);

}  // namespace beo::tui

// Each of these draws one part of a frame, within the area that it is given.
#pragma once

#include <vector>

#include "tui/frame.h"

namespace beo::tui {

using Nodes = std::vector<const wire::NodeInfo*>;

void draw_cluster(Frame& frame, Rect area, const Model& model, const State& state);
void draw_node(Frame& frame, Rect area, const Model& model, const State& state);
void draw_jobs(Frame& frame, Rect area, const Model& model, const State& state);
void draw_active_jobs(Frame& frame, Rect area, const Model& model);
void draw_job(Frame& frame, Rect area, const Model& model, const State& state);
void draw_help(Frame& frame, Rect area, int scroll);
void draw_dialog(Frame& frame, Rect area, const Dialog& dialog);

// Those that return a number return the rows that they used.
int draw_totals(Frame& frame, Rect area, const Model& model);

// The cluster view's three layouts.
enum class CardFit { none, cramped, full };
[[nodiscard]] CardFit card_fit(Rect area, const Nodes& nodes);
int draw_node_cards(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                    const State& state);
int draw_node_rows(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                   const State& state);
int draw_heat_map(Frame& frame, Rect area, const Nodes& nodes, const Model& model,
                  const State& state);

// The node view's parts.
int draw_topology(Frame& frame, Rect area, const wire::NodeInfo& node, const Model& model,
                  int scroll);
void draw_gpu(Canvas& canvas, Rect row, const wire::Gpu& gpu);
void draw_memory(Canvas& canvas, Rect row, const wire::Sample& sample);
[[nodiscard]] Line facts_of(const wire::NodeInfo& node, const Look& look, int width);

}  // namespace beo::tui

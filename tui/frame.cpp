#include "tui/frame.h"

#include <algorithm>

#include "lib/base/units.h"
#include "tui/lists.h"
#include "tui/views/views.h"

namespace beo::tui {
namespace {

void draw_tabs(Frame& frame, Rect row, const Model& model, const State& state) {
  Canvas& canvas = frame.canvas;
  canvas.fill(row, L' ', Ink::bar);
  Rect rest = row.width >= 40 ? canvas.write(row, " beoctl  ", Ink::bar) : row;
  int number = 0;
  for (const std::string name : {"Cluster", "Node", "Jobs"}) {
    const bool is_open = std::min(static_cast<int>(state.view), 2) == number++;
    const Rect tab = rest.take_left(width_of(name) + (row.width >= 40 ? 2 : 1));
    canvas.fill(tab, L' ', is_open ? Ink::tab : Ink::bar);
    canvas.write({tab.x + 1, tab.y, tab.width - 1, tab.height}, name,
                 is_open ? Ink::tab : Ink::bar);
    frame.targets.push_back({tab, {std::to_string(number)}});
  }
  const std::string& filter = state.pane(state.view).filter;
  if (!filter.empty())
    rest = canvas.write(rest, {{"  ", Ink::bar}, {" filter: " + filter + " ", Ink::tab}});
  if (model.overview.nodes().empty()) return;
  const std::string place = model.overview.nodes(0).record().name() + "  " +
                            format_time(model.now_ms).substr(11, 5) + " ";
  if (width_of(place) < rest.width) canvas.write_right(rest, {{place, Ink::bar}});
}

struct Hint {
  std::string key;
  std::string label;
  int need = 0;  // the least needed go first when the bar is short
};

std::vector<Hint> hints_for(const Model& model, const State& state) {
  if (state.help) return {{"Esc", "Back"}};
  if (state.dialog) return {{"Enter", "Choose"}, {"Esc", "Cancel"}};
  std::vector<Hint> hints{
      {"F1", "Help", 9}, {"F3", "Search", 4}, {"F4", "Filter", 5}, {"F6", "Sort", 3}};
  const bool is_detail = state.view == View::node || state.view == View::job;
  hints.push_back(is_detail ? Hint{"Esc", "Back", 2} : Hint{"Enter", "Open", 2});
  if (state.view == View::cluster) hints.push_back({"v", "Layout", 1});
  if (const wire::NodeInfo* const node = model.node(state.node());
      state.selecting_view() != View::cluster) {
    hints.push_back({"a", "Attach", 7});
  } else if (node != nullptr) {
    hints.push_back(node->record().drained() ? Hint{"r", "Resume", 7} : Hint{"d", "Drain", 7});
  }
  hints.insert(hints.end(), {{"F9", "Kill", 6}, {"F10", "Quit", 10}});
  return hints;
}

void draw_hints(Frame& frame, Rect row, std::vector<Hint> hints) {
  const auto total = [&] {
    size_t width = 0;
    for (const Hint& hint : hints) width += hint.key.size() + hint.label.size() + 1;
    return static_cast<int>(width);
  };
  while (hints.size() > 1 && total() > row.width)
    hints.erase(std::ranges::min_element(hints, {}, &Hint::need));
  frame.canvas.fill(row, L' ', Ink::heading);
  for (const Hint& hint : hints) {
    const Line line{{hint.key, Ink::strong}, {hint.label + " ", Ink::heading}};
    const Rect place = row.take_left(width_of(line));
    frame.canvas.write(place, line);
    frame.targets.push_back({place, {hint.key}});
  }
}

void draw_prompt(Frame& frame, Rect row, const Model& model, const State& state) {
  const bool is_search = state.prompt == State::Prompt::search;
  const std::string& text = is_search ? state.search : state.pane(state.view).filter;
  const auto is_found = [&](const Item& it) { return matches(it.words, text); };
  const bool fails =
      is_search && std::ranges::none_of(items_of(state.view, model, state), is_found);
  std::vector<Hint> hints{{"Enter", "Done"}, {"Esc", "Clear"}};
  if (is_search) hints[1] = {"F3", "Next"};
  if (row.width >= 60) draw_hints(frame, row.take_right(26), std::move(hints));
  frame.canvas.write(row, {{is_search ? "Search: " : "Filter: ", Ink::accent},
                           {text, fails ? Ink::bad : Ink::strong},
                           {" ", Ink::selected},
                           {fails ? " not found" : "", Ink::bad}});
}

void draw_body(Frame& frame, Rect body, const Model& model, const State& state) {
  if (!model.outage.empty()) {
    const Rect row = body.take_top(1);
    frame.canvas.fill(row, L' ', Ink::alarm);
    frame.canvas.write(row, " " + model.outage, Ink::alarm);
  }
  if (state.help) return draw_help(frame, body, *state.help);
  if (model.overview.nodes().empty()) return;
  if (state.view == View::cluster) draw_cluster(frame, body, model, state);
  if (state.view == View::node) draw_node(frame, body, model, state);
  if (state.view == View::jobs) draw_jobs(frame, body, model, state);
  if (state.view == View::job) draw_job(frame, body, model, state);
}

}  // namespace

const Key* Frame::key_at(int x, int y) const {
  const Key* topmost = nullptr;
  for (const Target& target : targets) {
    if (target.area.contains(x, y)) topmost = &target.key;
  }
  return topmost;
}

Frame draw(const Model& model, const State& state, int width, int height, Look look) {
  Frame frame{Canvas(width, height, look)};
  Rect body = frame.canvas.area();
  const Rect bottom = body.take_bottom(height > 1 ? 1 : 0);
  if (height > 5) draw_tabs(frame, body.take_top(1), model, state);
  draw_body(frame, body, model, state);
  if (!state.message.empty()) {
    const Rect row = body.take_bottom(1);
    const Ink ink = state.message_is_bad ? Ink::alarm : Ink::selected;
    frame.canvas.fill(row, L' ', ink);
    frame.canvas.write(row, " " + state.message, ink);
  }
  if (state.dialog) draw_dialog(frame, body, *state.dialog);
  if (state.prompt == State::Prompt::none) {
    draw_hints(frame, bottom, hints_for(model, state));
  } else {
    draw_prompt(frame, bottom, model, state);
  }
  return frame;
}

std::string printout(const Model& model, const State& state, int width, Look look) {
  constexpr int rows_to_spare = 500;
  const wire::Job* const job = model.job(state.job());
  const wire::NodeInfo* const node = model.node(state.node());
  const int rows = rows_to_spare + model.overview.nodes_size() +
                   (job == nullptr ? 0 : static_cast<int>(job->placement().ranks())) +
                   (node == nullptr ? 0 : 2 * node->sample().cpus_size());
  Frame frame{.canvas = Canvas(width, rows, look), .is_printout = true};
  draw_body(frame, frame.canvas.area(), model, state);
  return frame.canvas.text();
}

}  // namespace beo::tui

#include "tui/keys.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/wire/job_facts.h"
#include "tui/dialogs.h"
#include "tui/lists.h"

namespace beo::tui {
namespace {

using Result = std::optional<Action>;
using Prompt = State::Prompt;

constexpr int far_away = 1 << 28;

class Press {
 public:
  Press(State& state, const Model& model, const Frame& frame)
      : state_(state), model_(model), frame_(frame) {}

  Result handle(const Key& key) {
    key_ = key;
    if (is({"Ctrl-C"})) return Action{Action::Kind::quit};
    if (is({"Ctrl-L"})) return Action{Action::Kind::redraw};
    state_.message.clear();
    if (state_.dialog) return in_dialog();
    if (state_.help) {
      if (!scroll(*state_.help, 1)) state_.help.reset();
      return std::nullopt;
    }
    if (state_.prompt != Prompt::none && in_prompt()) return std::nullopt;
    if (is({"q", "F10"})) return Action{Action::Kind::quit};
    if (change_view() || arrange() || move()) return std::nullopt;
    return act();
  }

 private:
  [[nodiscard]] bool is(std::initializer_list<const char*> names) const {
    return std::ranges::count(names, key_.name) > 0;
  }
  Pane& pane() { return state_.pane(state_.view); }
  std::string& selected() { return pane().selected; }

  // How far this key goes in a list, if it is one that moves.
  [[nodiscard]] std::optional<int> distance(int row, int page = 1) const {
    const int forward = is({"Down", "PgDn", "End", "WheelDown"}) ? 1 : -1;
    if (is({"Up", "Down", "WheelUp", "WheelDown"})) return forward * row;
    if (is({"PgUp", "PgDn"})) return forward * page;
    if (is({"Home", "End"})) return forward * far_away;
    return std::nullopt;
  }

  bool scroll(int& position, int direction) const {
    const auto by = distance(is({"WheelUp", "WheelDown"}) ? 3 : 1, frame_.scroll_page);
    if (by)
      position = std::clamp(std::min(position, frame_.most_scroll) + direction * *by, 0,
                            frame_.most_scroll);
    return by.has_value();
  }

  Result in_dialog() {
    Dialog& dialog = *state_.dialog;
    if (const auto by = distance(1)) {
      dialog.chosen = std::clamp<int>(dialog.chosen + *by, 0, dialog.choices.size() - 1);
      return std::nullopt;
    }
    if (is({"choose"})) dialog.chosen = static_cast<int>(parse_integer(key_.argument).value_or(0));
    if (is({"choose", "Enter"})) key_ = dialog.choices.at(dialog.chosen).key;
    const Dialog answered = dialog;
    if (!is({"y", "n", "q", "Esc", "F10", "sort", "signal", "pick job"})) return std::nullopt;
    state_.dialog.reset();
    if (is({"sort"})) sort_by(key_.argument, false);
    if (is({"signal"})) state_.dialog = signal_confirmation(model_, key_.argument);
    if (is({"pick job"}))
      state_.dialog = signal_menu(model_, parse_integer(key_.argument).value_or(0));
    return is({"y"}) ? answered.action : std::nullopt;
  }

  // False for a key that has its usual meaning.
  bool in_prompt() {
    const bool is_search = state_.prompt == Prompt::search;
    std::string& text = is_search ? state_.search : pane().filter;
    if (is({"Enter", "Esc"})) {
      if (is({"Esc"})) text.clear();
      state_.prompt = Prompt::none;
      return true;
    }
    if (is({"Backspace"})) {
      while (!text.empty() && (text.back() & 0xc0) == 0x80) text.pop_back();
      if (!text.empty()) text.pop_back();
    } else if (key_.name.size() == 1 || (!key_.name.empty() && (key_.name[0] & 0x80) != 0)) {
      text += key_.name;
    } else if (!is_search || !is({"F3"})) {
      if (!distance(1)) state_.prompt = Prompt::none;
      return false;
    }
    if (is_search) find(is({"F3"}) ? 1 : 0);
    return true;
  }

  [[nodiscard]] int index_in(const std::vector<Item>& items) {
    return static_cast<int>(std::ranges::find(items, selected(), &Item::id) - items.begin());
  }

  void find(int skipped) {
    const std::vector<Item> items = items_of(state_.view, model_, state_);
    const int start = index_in(items) + skipped;
    for (size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[(start + i) % items.size()];
      if (!matches(item.words, state_.search)) continue;
      selected() = item.id;
      return;
    }
  }

  void go_to(View view) {
    state_.trail.push_back(state_.view);
    state_.view = view;
    pane().scroll = 0;
    if (view == View::job) pane() = {.sort = pane().sort};
  }

  void open() {
    if (state_.view == View::job) {
      const wire::Job* const job = model_.job(state_.job());
      if (job == nullptr || selected().empty()) return;
      state_.pane(View::cluster).selected =
          wire::node_of_rank(job->placement(), parse_integer(selected()).value_or(0));
      go_to(View::node);
    } else if (state_.view != View::node && !selected().empty()) {
      go_to(state_.view == View::cluster ? View::node : View::job);
    }
  }

  void go_back() {
    if (!pane().filter.empty()) return pane().filter.clear();
    state_.view = state_.trail.empty() ? (state_.view == View::job ? View::jobs : View::cluster)
                                       : state_.trail.back();
    if (!state_.trail.empty()) state_.trail.pop_back();
  }

  bool change_view() {
    const int tab = std::min(static_cast<int>(state_.view), 2);
    if (is({"Tab", "Shift-Tab", "1", "2", "3"})) {
      state_.view = static_cast<View>(is({"Tab"})         ? (tab + 1) % 3
                                      : is({"Shift-Tab"}) ? (tab + 2) % 3
                                                          : key_.name[0] - '1');
      state_.trail.clear();
    } else if (is({"Enter"}) || (is({"select"}) && selected() == key_.argument)) {
      open();
    } else if (is({"select"})) {
      selected() = key_.argument;
    } else if (is({"open job"})) {
      state_.pane(View::jobs).selected = key_.argument;
      go_to(View::job);
    } else if (is({"Esc", "Backspace"})) {
      go_back();
    } else if (is({"F1", "?", "h"})) {
      state_.help = 0;
    } else {
      return false;
    }
    return true;
  }

  void sort_by(const std::string& heading, bool turns_round) {
    const bool is_the_same =
        heading == (pane().sort.empty() ? sort_keys(state_.view)[0] : pane().sort);
    pane().is_reversed = turns_round && is_the_same && !pane().is_reversed;
    pane().sort = heading;
  }

  bool arrange() {
    if (is({"F3"}) && !state_.search.empty()) {
      state_.prompt = Prompt::search;
      find(1);
    } else if (is({"F3", "/"})) {
      state_.prompt = Prompt::search;
      state_.search.clear();
    } else if (is({"F4", "\\"})) {
      state_.prompt = Prompt::filter;
    } else if (is({"F6", ">", "<"})) {
      state_.dialog = sort_menu(state_.view, pane());
    } else if (is({"sort", "P", "M"})) {
      sort_by(is({"sort"}) ? key_.argument : is({"P"}) ? "CPU" : "MEMORY", is({"sort"}));
    } else if (is({"I"})) {
      pane().is_reversed = !pane().is_reversed;
    } else if (is({"v"}) && state_.view == View::cluster) {
      state_.layout = static_cast<Layout>(static_cast<int>(frame_.layout) % 3 + 1);
    } else {
      return false;
    }
    return true;
  }

  bool move() {
    const bool is_sideways = is({"Left", "Right"});
    const bool scrolls =
        !is({"Up", "Down"}) &&
        (state_.view == View::job || (state_.view == View::node && frame_.most_scroll > 0));
    if (scrolls && scroll(pane().scroll, state_.view == View::job ? -1 : 1)) return true;
    const int step = state_.view == View::jobs || state_.view == View::job ? frame_.list_page : 1;
    const auto by =
        is_sideways ? (is({"Left"}) ? -step : step) : distance(frame_.columns, frame_.list_page);
    if (!by) return false;

    const View view = is_sideways ? state_.selecting_view() : state_.view;
    const std::vector<Item> items = items_of(view, model_, state_);
    std::string& chosen = state_.pane(view).selected;
    if (items.empty()) return true;
    const int from = static_cast<int>(std::ranges::find(items, chosen, &Item::id) - items.begin());
    const int to = std::clamp<int>(from + *by, 0, items.size() - 1);
    // At the edge of a grid, up and down do not slide sideways.
    if (!is({"Up", "Down"}) || from / frame_.columns != to / frame_.columns) chosen = items[to].id;
    return true;
  }

  Result tell(std::string message) {
    state_.message = std::move(message);
    state_.message_is_bad = false;
    return std::nullopt;
  }

  Result act() {
    const bool is_on_a_node = state_.selecting_view() == View::cluster;
    const wire::NodeInfo* const node = is_on_a_node ? model_.node(state_.node()) : nullptr;
    if (is({"d", "r"}) && node != nullptr)
      return Action{.kind = is({"d"}) ? Action::Kind::drain : Action::Kind::resume,
                    .node = state_.node()};
    if (!is({"a", "k", "F9"})) return std::nullopt;

    std::vector<uint64_t> jobs;
    if (node != nullptr) jobs.assign(node->jobs().begin(), node->jobs().end());
    if (!is_on_a_node) jobs.push_back(state_.job());
    std::erase_if(jobs, [&](uint64_t id) { return model_.job(id) == nullptr; });
    if (jobs.empty())
      return tell(node != nullptr ? "No job is running on " + state_.node() + "."
                                  : "No job is selected.");
    if (is({"a"}))
      return jobs.size() == 1 ? Action{Action::Kind::attach, jobs[0]}
                              : tell("Several jobs are running there; choose one under Jobs.");
    if (jobs.size() == 1 && wire::has_ended(*model_.job(jobs[0])))
      return tell("That job has ended.");
    state_.dialog = jobs.size() == 1 ? signal_menu(model_, jobs[0]) : job_menu(model_, jobs);
    return std::nullopt;
  }

  State& state_;
  const Model& model_;
  const Frame& frame_;
  Key key_;
};

}  // namespace

std::optional<Action> press(const Key& key, State& state, const Model& model, const Frame& frame) {
  auto action = Press(state, model, frame).handle(key);
  settle(state, model);
  return action;
}

void settle(State& state, const Model& model) {
  // What is open stays open, even if a filter would hide it.
  if (state.view == View::node && state.node().empty() && !model.overview.nodes().empty())
    state.pane(View::cluster).selected = model.overview.nodes(0).record().name();
  const std::vector<Item> items = items_of(state.view, model, state);
  std::string& selected = state.pane(state.view).selected;
  if (std::ranges::count(items, selected, &Item::id) == 0)
    selected = items.empty() ? "" : items[0].id;
}

}  // namespace beo::tui

// What the user has chosen to look at.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace beo::tui {

enum class View { cluster, node, jobs, job };
enum class Layout { automatic, meters, rows, map };

// A key by its name ("q", "Enter", "F1"), or what a click stands for.
struct Key {
  std::string name;
  std::string argument;
};

// What only the world outside the screen can do.
struct Action {
  enum class Kind { quit, attach, signal, drain, resume, redraw };

  Kind kind = Kind::quit;
  uint64_t job = 0;
  int signal = 0;
  std::string node;

  bool operator==(const Action&) const = default;
};

struct Dialog {
  struct Choice {
    std::string label;
    Key key;  // is pressed for it
  };

  std::string title;
  std::string question;
  std::vector<Choice> choices;
  int chosen = 0;
  std::optional<Action> action;  // what "y" confirms
};

// The list of one view: nodes, a node's processes, jobs, or a job's ranks.
struct Pane {
  std::string selected;  // a node's name, or a number
  std::string filter;
  std::string sort;  // a column's heading; empty for the natural order
  bool is_reversed = false;
  int scroll = 0;  // of a node's tree, or back in a job's log
};

struct State {
  enum class Prompt { none, search, filter };

  View view = View::cluster;
  std::vector<View> trail;  // for Esc
  Layout layout = Layout::automatic;
  std::array<Pane, 4> panes;
  Prompt prompt = Prompt::none;
  std::string search;
  std::optional<Dialog> dialog;
  std::optional<int> help;  // how far it is scrolled
  std::string message;
  bool message_is_bad = false;

  [[nodiscard]] Pane& pane(View of) { return panes[static_cast<size_t>(of)]; }
  [[nodiscard]] const Pane& pane(View of) const { return panes[static_cast<size_t>(of)]; }

  // The node view shows the cluster view's selection, and the job view that of the jobs.
  [[nodiscard]] const std::string& node() const { return pane(View::cluster).selected; }
  [[nodiscard]] uint64_t job() const {
    return std::strtoull(pane(View::jobs).selected.c_str(), nullptr, 10);
  }
  [[nodiscard]] View selecting_view() const { return view == View::node ? View::cluster : view; }
};

}  // namespace beo::tui

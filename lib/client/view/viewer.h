// The client's side of a session. It holds nothing but a cursor, so it can go at any moment, and
// after a break it reconnects and goes on where it was.
#pragma once

#include <functional>

#include "lib/client/head.h"
#include "lib/client/view/printer.h"

namespace beo::client {

enum class Role {
  launcher,  // Ctrl-C cancels, and so does a broken stdout
  attacher,  // a second Ctrl-C cancels
  onlooker,  // changes nothing
  feeder,    // passes stdin on, and leaves when that is done
};

struct ViewOptions {
  Role role = Role::onlooker;
  wire::Watch watch;
  PrintOptions print;
  // Called once, when the controller knows of this viewer and has what input it can have so far.
  std::function<void()> on_settled;
  // Called often with the job, and with null before anything is printed.
  std::function<void(const wire::Job*)> on_progress;
  // Called once, before any output, if the job's ranks start.
  std::function<void()> on_launch;
  bool ends_with_caller = false;  // SIGTERM cancels: the job that started this one is ending
  bool leaves_stdin = false;      // a feeder reads it, or the job takes none
  bool tells_progress = false;    // why the job waits, and warnings about its placement
  bool tells_placement = false;
  bool full_screen = false;  // for an interactive job, put the terminal in raw mode
};

struct ViewEnd {
  enum class How {
    finished,  // the job, or else the log, has ended
    detached,
    interrupted,
    stopped,  // the cluster was
    unwritable,
  };
  How how = How::finished;
  wire::Job job;
  bool missed_output = false;
  bool met_damage = false;
  bool is_log_removed = false;
  bool has_cut_input = false;  // it left in the middle of a pipe
  int write_error = 0;         // the errno from stdout
};

[[nodiscard]] ViewEnd view(Head& head, Connection connection, ViewOptions options);

}  // namespace beo::client

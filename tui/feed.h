// Keeps the model current. The controller sends an overview each second; processes, a topology and
// a log are asked for only while they are on the screen.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/base/os/poller.h"
#include "lib/client/head.h"
#include "tui/model.h"
#include "tui/state.h"

namespace beo::tui {

class Feed {
 public:
  // Throws if there is no controller and none can be started.
  Feed(client::Head& head, Model& model, State& state);

  // Call after each change of the state, and after each wait.
  void tick(Time now);
  void arm(Poller& poller);

  // The outcome comes as the state's message.
  void carry_out(const Action& action);
  void tell(std::string message, bool is_bad);

  // So that no node goes on measuring for a screen that is not shown. The next tick resumes.
  void hang_up();

  // When to draw next, if the screen is out of date. The delay gathers news from many nodes.
  std::optional<Time> draw_at;

  // Whether all that has been asked for has come.
  [[nodiscard]] bool is_complete() const;

 private:
  struct Observer {
    uint64_t conversation = 0;
    bool is_asked = false;
    bool lists_processes = false;
    Time asked;
  };

  void subscribe(client::Connection controller);
  void lose(const std::string& why);
  void receive();
  void take(wire::Reply& reply);
  void take_overview(wire::Overview& overview);
  void take_activity(wire::FromProbe& answer);
  void observe(bool only_new);
  void follow_state(Time now);
  void ask_for_log(uint64_t job, Time now);
  void draw_within(Millis delay);

  client::Head& head_;
  Model& model_;
  State& state_;
  std::optional<client::Connection> controller_;
  Time heard_ = Clock::now();
  Time next_try_;
  Time next_second_;
  Time message_ends_;

  std::map<std::string, Observer> observers_;  // by node
  uint64_t last_conversation_ = 0;
  std::optional<Time> observe_at_;
  std::string watched_node_;
  std::optional<std::string> awaited_topology_;

  uint64_t subscribed_job_ = 0;
  uint64_t awaited_log_ = 0;
  std::string records_;
  std::string shown_records_;
  bool log_is_final_ = false;
  Time next_log_;
};

}  // namespace beo::tui

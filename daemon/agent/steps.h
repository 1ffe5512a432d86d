#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/net/channel.h"
#include "lib/wire/step.pb.h"

namespace beo::agent {

// Starts this node's steps and routes their messages. It remembers nothing about their jobs: it is
// connected to them only while the link is up, and a step starts over on each new connection.
class Steps {
 public:
  struct Handlers {
    std::function<void(wire::FromStep&)> on_news;
    std::function<void()> on_empty;
  };

  Steps(net::Loop& loop, const std::string& agent_folder, Handlers handlers);

  // Connects to the steps that are alive, and clears away the dead. Throws if it cannot tell.
  std::vector<wire::StepId> connect();
  void disconnect();

  void deliver(const wire::ToStep& order);
  void release_all();

  [[nodiscard]] bool empty() const { return steps_.empty(); }

 private:
  struct Step {
    std::unique_ptr<net::Channel> channel;
    wire::StepId id;
    Fd keeper;
  };

  void start(const wire::StepId& id);
  [[nodiscard]] Fd start_keeper() const;
  void attach(Fd socket, const wire::StepId& id, Fd keeper);
  void on_closed(const std::string& name);
  bool clear_away(const std::string& folder);
  void report_gone(const wire::StepId& id, const wire::Problem& why) const;

  net::Loop& loop_;
  std::string folder_;
  std::string program_;
  Handlers handlers_;
  std::map<std::string, Step> steps_;  // by name
  std::deque<Fd> idle_keepers_;        // each exits when its socket is closed
  net::Timer trim_timer_{loop_};
};

}  // namespace beo::agent

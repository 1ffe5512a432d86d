#pragma once

#include <functional>
#include <list>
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
    // The two, joined, are a wire::FromStep.
    std::function<void(std::string_view id, std::string_view news)> on_news;
    std::function<void()> on_empty;
  };

  Steps(net::Loop& loop, const std::string& agent_folder, Handlers handlers);

  // Connects to the steps that are alive, and clears away the dead. Throws if it cannot tell.
  std::vector<wire::StepId> connect();
  void disconnect();

  void deliver(const wire::ToStep& order);
  void release_all();

  // Called about once a second. Keeps one step started ahead of need, and more while they are used.
  void tend_spares();
  void do_without_spares();

  [[nodiscard]] bool empty() const { return steps_.empty(); }

 private:
  struct Step {
    std::unique_ptr<net::Channel> channel;
    std::string spare_folder;  // empty if another agent or link started it
    std::string name;          // these two are empty while it has no job
    std::string id;            // a serialised wire::FromStep
  };

  void start_spare();
  void employ(const wire::StepId& id);
  void assign(Step& step, const wire::StepId& id);
  Step& attach(Fd socket, std::string spare_folder);
  void on_spare_again(Step& step);
  void on_closed(Step& step);
  void dismiss_spares(size_t count);
  void clear_away(const std::string& name);
  void report_gone(const std::string& id, const wire::Problem& why) const;

  net::Loop& loop_;
  std::string folder_;
  std::string program_;
  Handlers handlers_;
  std::list<Step> steps_;
  std::map<std::string, Step*> employed_;
  std::vector<Step*> spares_;  // the last is used first
  size_t fewest_spares_ = 0;   // since they were last tended
  bool keeps_spares_ = true;
};

}  // namespace beo::agent

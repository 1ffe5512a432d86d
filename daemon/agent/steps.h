#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/net/channel.h"
#include "lib/wire/step.pb.h"

namespace beo::agent {

// Starts this node's steps and routes their messages. It remembers nothing about them: it is
// connected to them only while the link is up, and a step starts over on each new connection.
class Steps {
 public:
  Steps(net::Loop& loop, const std::string& agent_folder,
        std::function<void(wire::FromStep&)> on_news);

  // Connects to the steps that are alive, and clears away the dead. Throws if it cannot tell.
  std::vector<wire::StepId> connect();
  void disconnect() { channels_.clear(); }

  void deliver(const wire::ToStep& order);
  void release_all();

  [[nodiscard]] bool empty() const { return channels_.empty(); }

 private:
  [[nodiscard]] std::string folder_of(const wire::StepId& id) const;
  void start(const wire::StepId& id);
  void attach(const wire::StepId& id, Fd socket);
  void clear_away(const wire::StepId& id);
  void report_gone(const wire::StepId& id, const wire::Problem& why);

  net::Loop& loop_;
  std::string folder_;
  std::string program_;
  std::function<void(wire::FromStep&)> on_news_;
  std::map<std::string, std::unique_ptr<net::Channel>> channels_;
};

}  // namespace beo::agent

// The controller's side of the agents: who belongs, who is linked, and what their shares are like.
// It deals with what agents say about their nodes, and hands on what concerns jobs.
#pragma once

#include <functional>
#include <span>

#include "daemon/controller/nodes/membership.h"
#include "daemon/controller/nodes/probe_relay.h"
#include "daemon/controller/nodes/share_watch.h"

namespace beo::controller {

class Nodes {
 public:
  struct Handlers {
    std::function<void(const std::string& node, std::span<const wire::StepId>, bool rebooted)>
        on_linked;
    std::function<void(const std::string& node, wire::FromStep&)> on_step;
    std::function<void(const Node&)> on_sample;
    std::function<void()> on_change;
  };

  Nodes(net::Loop& loop, Membership::Places places, Store& store, const wire::Settings& shared,
        Handlers handlers);

  // Lets the agents in. Their silence counts from here.
  void open(Time now);

  // Whether every agent has had its chance to connect, and to check its shares.
  [[nodiscard]] bool have_settled(Time now) const;

  void send(const std::string& node, const wire::ToStep& order);
  void send_heartbeat_rate(const std::string& node);

  // Ends all that was being asked of a node whose link has gone.
  void hang_up(const std::string& node);

  // Tells the agent to exit. It is no longer given work.
  void dismiss(const std::string& node, bool remove_files);

  // `overslept` is time in which the controller did not run, which says nothing about the nodes.
  void check_silence(Time now, Clock::duration overslept);

  const wire::Settings& settings;
  Roster roster;
  Links links;
  Membership membership;
  AgentRestarter restarter;
  ProbeRelay probes{roster, links};
  ShareWatch shares{roster, settings, probes};

 private:
  void on_message(const std::string& name, wire::FromAgent& message,
                  const std::string& head_address);
  void on_hello(const std::string& name, const wire::Hello& hello, const std::string& head_address);
  void on_sample(Node& node, wire::Sample fresh);
  void on_closed(const std::string& name, const std::string& why);

  Store& store_;
  Handlers handlers_;
  Time last_hello_ = Clock::now();
};

}  // namespace beo::controller

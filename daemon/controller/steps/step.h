// A step: the processes that a job runs in its allocation, from their start to their result. On
// each node it is one beo-step. Those repeat all their news to a new controller, so only what the
// controller itself decided needs to be stored on the way.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "daemon/controller/jobs/outbox.h"
#include "daemon/controller/nodes/roster.h"
#include "lib/base/error.h"

namespace beo::controller {

class Step {
 public:
  // One beo-step.
  struct Part {
    std::string node;
    const wire::NodePlace* place = nullptr;  // null for the head's checks
    bool answered = false;                   // ready, or refused
    bool done = false;
    bool lost = false;
    bool out_of_reach = false;  // lost, but perhaps still running
    std::string stuck;
    std::string leftovers;  // what its ranks have left running
    std::optional<wire::JobProcesses> processes;

    [[nodiscard]] wire::Role role() const { return place != nullptr ? wire::RANKS : wire::CHECKS; }
    [[nodiscard]] bool is_settled() const { return done || lost; }
  };

  struct Surroundings {
    const Roster& roster;
    const wire::Settings& settings;
    Outbox& outbox;
    const std::set<uint64_t>& children;  // of a script
  };

  Step(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around);
  Step(const Step&) = delete;
  virtual ~Step() = default;

  virtual void start() = 0;
  virtual void node_linked(const std::string& node, std::span<const wire::StepId> steps,
                           bool rebooted, Time now) = 0;
  virtual void on_news(const std::string& node, const wire::FromStep& news, Time now) = 0;
  virtual void tick(Time now) = 0;
  virtual void cancel(const std::string& reason, bool at_once) = 0;

  // Gives the orders that are due after a change. A step may put that off, and is then behind.
  virtual void advance() = 0;
  [[nodiscard]] virtual bool is_behind() const { return false; }

  // For a script: one of its jobs has ended, or somebody has asked for that job's result.
  virtual void on_child_ended(const wire::Job& /*child*/) {}
  virtual void on_child_awaited(uint64_t /*child*/) {}

  // Unless its ranks may have started.
  void refuse(const Error& why);

  void lose_node(const std::string& node, const Error& why);

  // Throws if a node cannot be reached now.
  void signal(int number);

  void note_gpu_use(const std::string& node, const wire::Sample& sample);

  [[nodiscard]] bool is_over() const;

  // For a step that is over.
  [[nodiscard]] wire::Outcome outcome() const;
  void conclude(const wire::Outcome& outcome);
  void release();

  [[nodiscard]] bool expects(const std::string& node, const wire::StepId& id) const;
  [[nodiscard]] wire::StepId id_of(const Part& part) const;
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

 protected:
  virtual void lose(Part& part, const Error& why) = 0;

  // For a job whose end nothing else has decided.
  [[nodiscard]] virtual wire::Outcome verdict() const = 0;

  [[nodiscard]] static Error silent_for(Millis time);
  [[nodiscard]] Part* find(const std::string& node, wire::Role role);

  // Between a node's part and its index in the placement.
  [[nodiscard]] uint32_t index_of(const Part& part) const;
  [[nodiscard]] const Part& part_of(uint32_t node) const;

  [[nodiscard]] bool is_among(const Part& part, std::span<const wire::StepId> steps) const;
  void on_started(Part& part, const wire::JobProcesses& processes) const;
  void on_gone(Part& part, const wire::Problem& why);
  void give_up(Part& part, const Error& why);
  void decide(const wire::Outcome& outcome);
  // Nodes that are `absent` come before any other reason.
  void tell_why_it_waits(const std::vector<std::string>& absent, std::string reason = {});
  void enter_stopping();
  void send(const Part& part, wire::ToStep order);
  void send_release(const Part& part);
  [[nodiscard]] wire::StepSpec spec_for(const Part& part);

  wire::Job& job_;
  const wire::JobSpec& spec_;
  const Roster& roster_;
  const wire::Settings& settings_;
  Outbox& outbox_;
  const std::set<uint64_t>& children_;
  std::vector<Part> parts_;
  std::optional<wire::Stop> stop_;  // the order to stop, once it has been given

 private:
  std::optional<wire::StepSpec> common_spec_;  // while the parts are being started
  std::map<std::pair<std::string, wire::Role>, size_t> index_;
};

}  // namespace beo::controller

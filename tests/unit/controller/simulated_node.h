// A node's agent and steps, made of values, as lib/wire/step.proto says that they behave.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "lib/base/clock.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

class SimulatedNode {
 public:
  struct Step {
    wire::StepId id;
    wire::StepSpec spec;
    Time last_order;
    std::vector<wire::StepEvent> events;
    std::deque<wire::Output> unstored;
    uint64_t last_sequence = 0;
    std::vector<uint32_t> ranks;  // that run
    std::string input;
    bool input_has_ended = false;
    bool is_ready = false;
    bool has_started = false;
    bool is_done = false;

    [[nodiscard]] bool is_live() const { return has_started && !is_done; }
  };

  // Is called just before a step's ranks start.
  std::function<void(const Step&)> on_start;

  // Returns the steps that it has. They then repeat all their news.
  std::vector<wire::StepId> link();
  void unlink();  // what is in transit is lost
  void obey_next(Time now);
  void expire_leases(Time now);

  void print(Step& step, uint32_t rank, const std::string& line);
  void end_rank(Step& step, int code);
  void time_out(Step& step);
  void kill_step(const std::string& name);

  bool is_picky = false;  // it refuses jobs that are named "unfit"
  bool is_linked = false;
  bool has_rebooted = false;
  std::map<std::string, Step> steps;  // by name
  std::deque<wire::ToStep> orders;
  std::deque<wire::FromStep> news;

 private:
  void tell(const Step& step, wire::FromStep message);
  void report(Step& step, const wire::StepEvent& event);
  void prepare(Step& step, bool has_expectation);
  void start(Step& step);
  void take_input(Step& step, const wire::Input& input);
  void stop(Step& step);
};

}  // namespace beo::controller

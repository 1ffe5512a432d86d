// The step of an exec: each node runs the command by itself, at most once, and ends with an exit or
// a miss in the job's record. A part's index is its rank.
#pragma once

#include "daemon/controller/steps/step.h"

namespace beo::controller {

class ExecStep final : public Step {
 public:
  ExecStep(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around,
           std::string password);

  void start() override;
  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now) override;
  void on_news(const std::string& node, const wire::FromStep& news, Time now) override;
  void tick(Time now) override;
  void cancel(const std::string& reason, bool at_once) override;
  void advance() override;
  [[nodiscard]] bool is_behind() const override { return is_behind_; }

 private:
  struct Turn {
    bool is_ordered = false;  // it counts against the fanout
    bool has_begun = false;   // and that is on record
    // These wait for the last of its output.
    std::optional<wire::RankExit> exit;
    std::optional<Error> trouble;
  };

  void lose(Part& part, const Error& why) override;
  [[nodiscard]] wire::Outcome verdict() const override;

  [[nodiscard]] uint32_t rank_of(const Part& part) const { return &part - parts_.data(); }
  [[nodiscard]] Turn& turn_of(const Part& part) { return turns_[rank_of(part)]; }
  void on_event(Part& part, const wire::StepEvent& event);
  void give_turns();
  [[nodiscard]] bool begin_those_ready();
  void brief(const Part& part);
  void give_up_on_the_rest(const std::string& lost);
  void record_end(const Part& part);

  std::vector<Turn> turns_;
  std::string password_;  // kept nowhere else
  bool is_behind_ = false;
  bool has_changed_ = false;  // since its record was written
};

}  // namespace beo::controller

// The step of a launch, a task or a script: its ranks start together and share one PMI world, and
// the failure of one ends all.
#pragma once

#include <set>

#include "daemon/controller/steps/step.h"
#include "daemon/controller/steps/verdict.h"
#include "daemon/controller/steps/worlds.h"
#include "lib/pmi/hub.h"

namespace beo::controller {

class ParallelStep final : public Step {
 public:
  ParallelStep(wire::Job& job, const wire::JobSpec& spec, const Surroundings& around, Time now);

  void start() override;
  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now) override;
  void on_news(const std::string& node, const wire::FromStep& news, Time now) override;
  void tick(Time now) override;
  void cancel(const std::string& reason, bool at_once) override;
  void on_child_ended(const wire::Job& child) override;
  void on_child_awaited(uint64_t child) override;

 private:
  void lose(Part& part, const Error& why) override;
  void advance() override;
  [[nodiscard]] wire::Outcome verdict() const override;

  void on_event(Part& part, const wire::StepEvent& event, Time time);
  void on_exit(const Part& part, const wire::RankExit& exit, Time time);
  void on_pmi(const Part& part, const wire::PmiMessage& message);
  void on_progress(const wire::Progress& progress);
  void on_spawn(uint32_t asker, const wire::PmiRequest& request);
  [[nodiscard]] uint32_t add_world(uint32_t asker, const wire::PmiRequest& request);
  void send_pmi(uint32_t node, const wire::PmiMessage& message);
  void send_world(uint32_t node, const wire::World& world);
  [[nodiscard]] bool have_ranks_ended() const { return exited_.size() == job_.placement().ranks(); }
  [[nodiscard]] std::string what_is_left() const;
  void steer();
  void stop(const wire::Stop& how);
  void brief(const Part& part);
  void send_expectation(const Part& part);
  void send_go(const Part& part);
  void send_proxy_end(const wire::ProxyEnd& end);
  void renew_leases(Time now);
  [[nodiscard]] bool runs_the_script(const Part& part) const;
  void send_proxy(const Part& part, const wire::Proxy& proxy);

  std::map<uint32_t, wire::Proxy> proxies_;
  std::map<uint32_t, wire::ProxyEnd> ended_proxies_;
  std::optional<wire::Expectation> expectation_;
  Time next_renewal_;
  pmi::Hub hub_;
  Worlds worlds_;
  Evidence evidence_;
  std::set<uint32_t> exited_;
  // The jobs that a script has started: those that it waits for, and the failures of the others.
  std::set<uint64_t> awaited_children_;
  std::map<uint64_t, wire::Outcome> unheard_failures_;
  bool doomed_ = false;  // it cannot go on
  Time launch_deadline_;
  std::optional<Time> ranks_ended_at_;
};

}  // namespace beo::controller

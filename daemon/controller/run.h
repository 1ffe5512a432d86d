// One running job, from its steps' start to its result. Steps repeat all their news to a new
// controller, so only what the controller itself decided needs to be stored on the way.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "daemon/controller/outbox.h"
#include "daemon/controller/roster.h"
#include "daemon/controller/verdict.h"

namespace beo::controller {

class Run {
 public:
  // One step of the job.
  struct Part {
    std::string node;
    const wire::NodePlace* place = nullptr;  // null for the head's
    bool answered = false;                   // ready, or refused
    bool done = false;
    bool lost = false;
    bool out_of_reach = false;  // lost, but perhaps still running
    std::string stuck;
    std::optional<wire::JobProcesses> processes;

    [[nodiscard]] wire::Role role() const { return place != nullptr ? wire::RANKS : wire::MPIRUN; }
  };

  Run(wire::Job job, wire::JobSpec spec, const Roster& roster, const wire::Settings& settings,
      Outbox& outbox, Time now);
  Run(const Run&) = delete;

  void start();
  void node_linked(const std::string& node, std::span<const wire::StepId> steps, bool rebooted,
                   Time now);
  void on_news(const std::string& node, const wire::FromStep& news, Time now);
  void tick(Time now);

  void cancel(const std::string& reason, bool at_once);
  void lose_node(const std::string& node, const Error& why);

  // Throws if a node cannot be reached now.
  void signal(int number);

  void note_copy_failure(const std::string& cause) { job_.set_copy_failure(cause); }

  [[nodiscard]] bool is_over() const;
  void conclude();
  void release();

  [[nodiscard]] bool expects(const std::string& node, const wire::StepId& id) const;
  [[nodiscard]] wire::StepId id_of(const Part& part) const;
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const wire::Job& job() const { return job_; }

 private:
  [[nodiscard]] Part* find(const std::string& node, wire::Role role);
  void on_event(Part& part, const wire::StepEvent& event, Time time);
  void on_exit(const Part& part, const wire::RankExit& exit, Time time);
  void note_mpi_started();
  void on_gone(Part& part, const wire::Problem& why);
  void lose(Part& part, const Error& why);
  void decide(const wire::Outcome& outcome);
  void advance();
  void steer();
  void tell_of_absence(const std::vector<std::string>& nodes);
  void mark_as_ending();
  void stop(const wire::Stop& how);
  void brief(const Part& part);
  void send_expectation(const Part& part);
  void send_proxy(const Part& part, const wire::Proxy& proxy);
  void send(const Part& part, wire::ToStep order);

  wire::Job job_;
  wire::JobSpec spec_;
  const Roster& roster_;
  const wire::Settings& settings_;
  Outbox& outbox_;
  std::vector<Part> parts_;
  std::map<std::pair<std::string, wire::Role>, size_t> index_;
  std::map<uint32_t, wire::Proxy> proxies_;
  std::optional<wire::Expectation> expectation_;
  Evidence evidence_;
  std::set<uint32_t> exited_;
  bool doomed_ = false;  // it cannot go on
  std::optional<wire::Stop> stop_;
  bool ranks_are_over_ = false;
  Time launch_deadline_;
};

}  // namespace beo::controller

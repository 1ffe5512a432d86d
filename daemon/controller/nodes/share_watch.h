// Keeps each node's share state current. Every few seconds a node takes a look, which writes
// nothing and shows a hang. The proof by token follows whenever a look has changed, and now and
// then. Like the job manager, this decides and does no I/O.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/controller/nodes/roster.h"
#include "daemon/controller/nodes/share_round.h"

namespace beo::controller {

class ShareWatch {
 public:
  ShareWatch(Roster& roster, const wire::Settings& settings, ProbeLine& line)
      : roster_(roster), settings_(settings), line_(line) {}

  // What `check` has found, complete once no round is left.
  struct Report {
    Findings findings;
    std::map<std::string, int64_t> clocks_ahead;
    size_t rounds_left = 0;
  };

  // Proves every share on these nodes, which are up, now.
  [[nodiscard]] std::shared_ptr<Report> check(const std::vector<std::string>& nodes, Time now);

  // Also for when its mounts have changed.
  void node_linked(const std::string& node, Time now);
  void node_down(const std::string& node, Time now);
  void on_answer(const std::string& node, const wire::FromProbe& answer, Time now);
  void tick(Time now);

  // Whether a first verdict, or one after a change, is still to come.
  [[nodiscard]] bool is_unsettled(const std::string& node) const;
  // Whether that is so of a node whose share was bad.
  [[nodiscard]] bool may_be_mended() const;

 private:
  // One share on one node.
  struct Mount {
    uint64_t looking = 0;  // the conversation
    Time asked;
    Time next_look;
    std::string last_look;
    Time next_proof = Time::max();
    bool unsettled = true;
  };
  struct Running {
    ShareRound round;
    std::shared_ptr<Report> report;  // null in the background
    Time started;
  };
  using Mounts = std::map<std::string, Mount>;  // by node

  [[nodiscard]] bool is_silent(const std::string& node, Time now) const;
  void follow_settings();
  void look(const std::string& path, const std::string& node, Mount& mount, Time now);
  void on_look(const std::string& path, const std::string& node, const wire::FromProbe& answer,
               Time now);
  void prove_what_is_due(const std::string& path, Time now);
  void conclude_rounds(Time now);
  void record(const std::string& node, const wire::ShareVerdict& verdict);

  Roster& roster_;
  const wire::Settings& settings_;
  ProbeLine& line_;
  std::map<std::string, Mounts> mounts_;  // by path; only nodes that are up
  std::list<Running> rounds_;
};

}  // namespace beo::controller

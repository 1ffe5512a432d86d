#include "cli/diagnosis/examination.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/client/probe_talk.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/diagnosis/doctor/reach.h"
#include "lib/diagnosis/findings/clocks.h"
#include "lib/mpi/ports.h"

namespace beo::cli {
namespace {

// Each is counted from the last answer, since many nodes take longer than a few.
constexpr Millis time_to_listen{2000};
constexpr Millis time_to_answer{4000};
constexpr Millis time_for_slow_checks{100'000};

// A machine's index is its conversation.
class Examination {
 public:
  Examination(CheckedCluster& cluster, Findings& findings)
      : settings_(cluster.settings), talk_(cluster.connect()), findings_(findings) {
    for (const wire::NodeInfo& node : cluster.nodes) {
      if (node.record().kind() != wire::PRACTICE)
        machines_.push_back({&node.record(), static_cast<int>(node.slots())});
    }
  }

  void run(const wire::Brief& brief) {
    start(brief);
    await(time_to_listen, [](const Machine& it) { return it.listening.has_value(); });
    dial();
    await(time_to_answer,
          [&](const Machine& it) { return it.facts.size() == checks_.size() && it.peers.empty(); });
    // Each check that loads a GPU driver or a framework has a deadline of its own.
    await(time_for_slow_checks, [&](const Machine& it) {
      const auto is_missing = [&](const doctor::Check& check) {
        return !it.facts.contains(check.name);
      };
      return std::ranges::none_of(checks_, is_missing) ||
             std::ranges::any_of(checks_, [&](const doctor::Check& check) {
               return !check.may_be_slow && is_missing(check);
             });
    });
  }

  void judge(const wire::Command& caller) {
    doctor::Survey survey;
    for (const wire::Limit& limit : caller.limits())
      survey.soft_limits[limit.resource()] = limit.soft();
    for (const doctor::Check& check : checks_) {
      survey.machines.clear();
      for (const Machine& machine : machines_) {
        if (!machine.facts.contains(check.name)) continue;
        survey.machines.push_back({machine.record->name(), machine.facts.at(check.name),
                                   machine.record->kind() == wire::HEAD, machine.slots});
      }
      check.judge(survey, findings_);
    }
    doctor::judge_reach(attempts_, settings_.mpi_ports(), findings_);
    // Otherwise the check of the shares has compared them.
    if (settings_.share_paths().empty()) judge_clocks(ahead_ms_, findings_);
    for (const Machine& machine : machines_) report_gaps(machine);
  }

 private:
  struct Machine {
    const wire::NodeRecord* record;
    int slots;
    std::optional<wire::Listening> listening;
    std::vector<size_t> peers;                   // those that it is trying
    std::map<std::string, doctor::Facts> facts;  // by check
    std::optional<wire::Problem> problem;
  };

  // As a job over all the machines would have it.
  [[nodiscard]] std::string subnet_of(const Machine& machine) const {
    if (machines_.size() < 2) return "";
    return settings_.subnet().empty() ? machine.record->address() : settings_.subnet();
  }

  void start(const wire::Brief& common) {
    wire::ToProbe gather;
    wire::Brief& brief = *gather.mutable_gather() = common;
    for (const Machine& machine : machines_) brief.add_names(machine.record->name());
    wire::ToProbe listen;
    *listen.mutable_listen()->mutable_ports() = settings_.mpi_ports();
    asked_ms_ = unix_millis();
    for (size_t i = 0; i < machines_.size(); ++i) {
      brief.set_mpi_subnet(subnet_of(machines_[i]));
      listen.mutable_listen()->set_subnet(brief.mpi_subnet());
      talk_.ask(i, machines_[i].record->name(), listen);
      talk_.ask(i, machines_[i].record->name(), gather);
    }
  }

  void dial() {
    std::vector<size_t> listeners;
    for (size_t i = 0; i < machines_.size(); ++i) {
      const auto& listening = machines_[i].listening;
      if (!listening || listening->address().empty()) continue;
      if (!listening->ports().empty()) {
        listeners.push_back(i);
        continue;
      }
      findings_.error(
          "ports.taken", {machines_[i].record->name()},
          Error("every port in " + to_text(settings_.mpi_ports()) + " is taken on {host}",
                "widen network.port_range"));
    }
    for (size_t i = 0; i < listeners.size(); ++i) {
      Machine& machine = machines_[listeners[i]];
      // Nodes call a script's mpirun, but only ranks call nodes.
      if (machine.record->kind() == wire::HEAD && machine.record->drained()) continue;
      wire::ToProbe question;
      for (const size_t peer : doctor::peers_of(i, listeners.size())) {
        machine.peers.push_back(listeners[peer]);
        *question.mutable_dial()->add_peers() = *machines_[listeners[peer]].listening;
      }
      if (!machine.peers.empty()) talk_.ask(listeners[i], machine.record->name(), question);
    }
  }

  template <typename Done>
  void await(Millis patience, Done is_done) {
    while (!std::ranges::all_of(machines_,
                                [&](const Machine& it) { return it.problem || is_done(it); })) {
      const auto answer = talk_.next(Clock::now() + patience);
      if (!answer) return;
      take(machines_.at(answer->conversation()), *answer);
    }
  }

  void take(Machine& machine, const wire::FromProbe& answer) {
    const std::string& name = machine.record->name();
    if (answer.has_problem()) machine.problem = answer.problem();
    if (answer.has_facts())
      machine.facts[answer.facts().check()].values = {answer.facts().values().begin(),
                                                      answer.facts().values().end()};
    if (answer.has_listening()) {
      machine.listening = answer.listening();
      ahead_ms_[name] = distance_from(answer.unix_ms(), asked_ms_, unix_millis());
    }
    const wire::Dialled& dialled = answer.dialled();
    if (!answer.has_dialled() || dialled.reaches_size() != std::ssize(machine.peers)) return;
    for (int i = 0; i < dialled.reaches_size(); ++i)
      attempts_.push_back(
          {name, machines_[machine.peers[i]].record->name(), dialled.reaches(i), dialled.ports(i)});
    machine.peers.clear();
  }

  void report_gaps(const Machine& machine) {
    std::vector<std::string> unanswered;
    for (const doctor::Check& check : checks_) {
      if (!machine.facts.contains(check.name)) unanswered.push_back(check.name);
    }
    if (!machine.listening || !machine.peers.empty()) unanswered.emplace_back("ports");
    if (unanswered.empty() || findings_.has_errors("share.hung", machine.record->name())) return;
    const std::string cause = "these checks got no answer from {host}: " + join(unanswered, ", ");
    findings_.error("unchecked", {machine.record->name()},
                    machine.problem
                        ? Error(cause + "\n" + machine.problem->cause(), machine.problem->fix())
                        : Error(cause, "see whether it is up, and whether a mount hangs there"));
  }

  const wire::Settings& settings_;
  const std::vector<doctor::Check> checks_ = doctor::all_checks();
  client::ProbeTalk talk_;
  Findings& findings_;
  std::vector<Machine> machines_;
  std::vector<doctor::Attempt> attempts_;
  int64_t asked_ms_ = 0;
  std::map<std::string, int64_t> ahead_ms_;
};

}  // namespace

void examine(CheckedCluster& cluster, const wire::Brief& brief, Findings& findings) {
  for (const wire::NodeInfo& node : cluster.nodes) {
    if (node.record().version() == cluster.version) continue;
    findings.warn("node.version", {node.record().name()},
                  Error("the agent is version " + node.record().version() +
                            " on {host}, and the controller " + cluster.version,
                        "beoctl node upgrade {hosts}"));
  }
  cluster.start_share_check();
  Examination examination(cluster, findings);
  examination.run(brief);
  cluster.finish_share_check(findings);
  examination.judge(brief.caller());
}

}  // namespace beo::cli

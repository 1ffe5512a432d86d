#include "daemon/controller/steps/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/problem.h"

namespace beo::controller {
namespace {

constexpr size_t quoted_lines = 10;
constexpr size_t quoted_width = 300;

wire::Outcome make(wire::JobState state, int code, const std::string& reason) {
  wire::Outcome outcome;
  outcome.set_state(state);
  outcome.set_exit_code(code);
  outcome.set_reason(reason);
  return outcome;
}

// UCX and Open MPI answer a crash with a list of addresses, which would crowd out the program's own
// words.
bool is_backtrace(std::string_view line) {
  const auto words = split_words(line);
  const bool is_of_open_mpi =
      words.size() >= 2 && words[0].starts_with('[') && words[0].ends_with(']') &&
      (words.back().ends_with(']') ? line.find("[0x") != line.npos
                                   : words[1] == "***" || words[1].starts_with("Signal"));
  return is_of_open_mpi || line.starts_with("====") ||
         (words.size() >= 3 && parse_integer(words[0]) && words.back().starts_with("[0x"));
}

std::string quote(std::string_view output) {
  std::vector<std::string> lines;
  for (std::string_view line : split(output, '\n')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    line.remove_prefix(line.rfind('\r') + 1);  // of a progress bar, only its last state
    if (!trim(line).empty() && !is_backtrace(line))
      lines.push_back("| " + printable(line.substr(0, quoted_width)));
  }
  if (lines.empty()) return "";
  if (lines.size() > quoted_lines) lines.erase(lines.begin(), lines.end() - quoted_lines);
  return "its last lines:\n" + join(lines, "\n");
}

std::string name_of_rank(const wire::Placement& placement, uint32_t rank) {
  for (const wire::NodePlace& node : placement.nodes()) {
    const auto place = std::ranges::find(node.ranks(), rank, &wire::RankPlace::rank);
    if (place == node.ranks().end()) continue;
    return fmt::format("rank {} on {}{}", rank, node.node(),
                       place->is_spawned() ? ", a child of MPI_Comm_spawn," : "");
  }
  return fmt::format("rank {}", rank);
}

wire::Outcome blame(const wire::Placement& placement, const wire::RankExit& exit, bool is_mpirun) {
  wire::Outcome outcome = make(
      wire::FAILED, failure_code(exit),
      (is_mpirun ? "mpirun" : name_of_rank(placement, exit.rank())) + " " + describe_failure(exit));
  outcome.set_first_failure(exit.rank());
  outcome.set_detail(quote(exit.last_lines()));
  if (exit.out_of_memory())
    outcome.set_fix(exit.memory_limit_bytes() != 0 ? "raise --mem"
                                                   : "put fewer ranks on each node with -ppn");
  if (exit.by_library() && placement.nodes_size() > 1)
    outcome.set_fix("if that shows no mistake in the program, check the network: beoctl doctor");
  if (exit.has_likely_cause()) {
    const Error cause = for_hosts(wire::to_error(exit.likely_cause()),
                                  {wire::node_of_rank(placement, exit.rank())});
    outcome.set_detail(cause.what() + (outcome.detail().empty() ? "" : "\n" + outcome.detail()));
    outcome.set_fix(cause.fix());
  }
  return outcome;
}

}  // namespace

wire::Outcome cancelled(const std::string& reason) {
  return make(wire::CANCELLED, exit_code::cancelled, reason);
}

wire::Outcome timed_out(Millis limit) {
  return make(wire::TIMEOUT, exit_code::timeout,
              "it reached its time limit of " + format_duration(limit));
}

wire::Outcome failed_to_run(const Error& error) {
  const std::string cause = error.what();
  const size_t newline = cause.find('\n');
  const bool as_a_shell =
      error.code() == exit_code::not_executable || error.code() == exit_code::not_found;
  wire::Outcome outcome =
      make(wire::FAILED, as_a_shell ? error.code() : exit_code::refused, cause.substr(0, newline));
  if (newline != std::string::npos) outcome.set_detail(cause.substr(newline + 1));
  outcome.set_fix(error.fix());
  return outcome;
}

wire::Outcome failed_with(const wire::Job& child) {
  const std::string label = wire::job_label(child.id());
  wire::Outcome outcome =
      make(wire::FAILED, child.outcome().exit_code(),
           fmt::format("its job {}, which the script did not wait for, did not succeed: {}", label,
                       child.outcome().reason()));
  outcome.set_fix("beoctl show " + label);
  return outcome;
}

wire::Outcome refused(const std::vector<HostError>& refusals) {
  wire::Outcome outcome = failed_to_run(as_one(fold_by_cause(refusals)));
  for (const HostError& refusal : refusals) outcome.add_nodes(refusal.host);
  return outcome;
}

wire::Outcome judge(const wire::Placement& placement, const Evidence& evidence) {
  if (!evidence.refusals.empty()) return refused(evidence.refusals);
  const wire::RankExit* const culprit = first_failure(evidence.exits);
  const auto breakdown = std::ranges::min_element(evidence.breakdowns, {}, &Breakdown::time);
  const bool broke = breakdown != evidence.breakdowns.end();
  if (culprit != nullptr) {
    const auto earlier = [&](const TimedExit& it) {
      return has_failed(it.exit) && it.time < breakdown->time;
    };
    // beo-rsh kills an mpirun that would wait for ever for a proxy that has failed.
    const bool is_a_result =
        culprit->by_library() || (evidence.is_of_mpirun && culprit->signal() == SIGKILL);
    const bool explained = broke && is_a_result && std::ranges::none_of(evidence.exits, earlier);
    if (!explained) return blame(placement, *culprit, evidence.is_of_mpirun);
  }
  const auto finished =
      std::ranges::count_if(evidence.exits, [](const TimedExit& it) { return !it.exit.victim(); });
  if (finished == placement.ranks() && culprit == nullptr)
    return evidence.ended_leftovers.empty() ? make(wire::SUCCEEDED, 0, "")
                                            : refused(evidence.ended_leftovers);
  if (broke) return refused({breakdown->problem});
  return failed_to_run(Error("its ranks were ended before they had finished"));
}

wire::Outcome judge_exec(const wire::Job& job, Millis time_limit) {
  std::vector<HostError> troubles;
  const auto node = [&](uint32_t rank) { return job.placement().nodes(rank).node(); };
  int highest = 0;
  bool any_timed_out = false;
  for (const wire::RankExit& exit : job.exits()) {
    const int code = wire::exec_code(exit);
    if (code == 0) continue;
    highest = std::max(highest, code);
    any_timed_out = any_timed_out || exit.timed_out();
    troubles.push_back(
        {node(exit.rank()),
         Error(exit.timed_out() ? "{host} reached the time limit of " + format_duration(time_limit)
                                : "{host} " + describe_failure(exit))});
  }
  for (const wire::Miss& miss : job.misses())
    troubles.push_back({node(miss.rank()), wire::to_error(miss.why())});
  if (troubles.empty()) return make(wire::SUCCEEDED, 0, "");
  wire::Outcome outcome = failed_to_run(as_one(fold_by_cause(troubles)));
  outcome.set_exit_code(job.misses().empty() ? highest : exit_code::refused);
  if (any_timed_out && outcome.exit_code() == exit_code::timeout) outcome.set_state(wire::TIMEOUT);
  return outcome;
}

}  // namespace beo::controller

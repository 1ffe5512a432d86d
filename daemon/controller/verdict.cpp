#include "daemon/controller/verdict.h"

#include <fmt/core.h>

#include <algorithm>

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

wire::Outcome blame(const wire::Placement& placement, const wire::RankExit& exit) {
  wire::Outcome outcome =
      make(wire::FAILED, failure_code(exit),
           fmt::format("rank {} on {} {}", exit.rank(), wire::node_of_rank(placement, exit.rank()),
                       describe_failure(exit)));
  outcome.set_first_failure(exit.rank());
  outcome.set_detail(quote(exit.last_lines()));
  if (exit.out_of_memory())
    outcome.set_fix(exit.memory_limit_bytes() != 0 ? "raise --mem"
                                                   : "put fewer ranks on each node with -ppn");
  if (lost_a_peer(exit))
    outcome.set_fix("if no other rank had failed, check the network: beoctl doctor");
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

wire::Outcome refused(const std::vector<HostError>& refusals) {
  // One node's refusal can bring Hydra down on the others.
  std::vector<HostError> causes = refusals;
  std::erase_if(causes, [](const HostError& it) { return it.error.code() == 0; });
  if (causes.empty()) causes = refusals;
  wire::Outcome outcome = failed_to_run(as_one(fold_by_cause(causes)));
  for (const HostError& cause : causes) outcome.add_nodes(cause.host);
  return outcome;
}

wire::Outcome judge(const wire::Placement& placement, const Evidence& evidence) {
  if (!evidence.refusals.empty()) return refused(evidence.refusals);
  const wire::RankExit* const culprit = first_failure(evidence.exits, evidence.mpi_started);
  const auto is_consequence = [](const Breakdown& it) { return it.problem.error.code() == 0; };
  const auto breakdown = std::ranges::min_element(
      evidence.breakdowns, {},
      [&](const Breakdown& it) { return std::pair(is_consequence(it), it.time); });
  const bool broke = breakdown != evidence.breakdowns.end();
  if (culprit != nullptr) {
    const auto earlier = [&](const TimedExit& it) {
      return has_failed(it.exit, evidence.mpi_started) && it.time < breakdown->time;
    };
    const bool explained = broke && !is_consequence(*breakdown) && lost_a_peer(*culprit) &&
                           std::ranges::none_of(evidence.exits, earlier);
    if (!explained) return blame(placement, *culprit);
  }
  const auto finished =
      std::ranges::count_if(evidence.exits, [](const TimedExit& it) { return !it.exit.victim(); });
  if (finished == placement.ranks() && culprit == nullptr) return make(wire::SUCCEEDED, 0, "");
  if (broke && evidence.has_spawned && breakdown->problem.error.code() != exit_code::refused)
    return make(wire::FAILED, exit_code::failure,
                "mpirun ended it, as it does when a process from MPI_Comm_spawn fails");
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

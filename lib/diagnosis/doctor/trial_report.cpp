#include "lib/diagnosis/doctor/trial_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"
#include "lib/diagnosis/doctor/trial_words.h"
#include "lib/hosts/hostlist.h"

namespace beo::doctor {
namespace {

struct Phase {
  const char* word;
  const char* place;
  const char* fix_for_a_hang;
};

constexpr const char* mend_network =
    "check any UCX_, FI_ or MPIR_ variables that you set; else try UCX_TLS=tcp,self,sm or "
    "FI_PROVIDER=tcp";
constexpr auto phases = std::to_array<Phase>({
    {"start", "before MPI_Init", "see whether MPICH lies on a mount that hangs"},
    {trial_word::init, "in MPI_Init", mend_network},
    {trial_word::exchange, "while exchanging messages", mend_network},
    {trial_word::measure, "while measuring the links", mend_network},
    {trial_word::finalize, "in MPI_Finalize",
     "leave mpi.finalize_cure on; with libfabric, try FI_PROVIDER=tcp"},
    {trial_word::done, "after MPI_Finalize", "try again"},
});
constexpr size_t pairs_named = 6;

// Any other error is the likelier cause.
std::string fix_or(const char* fix, const Findings& findings) {
  return findings.has_errors() ? "mend the other errors first" : fix;
}

std::string check_for(size_t phase) { return std::string("trial.") + phases[phase].word; }

}  // namespace

TrialReport::TrialReport(const std::vector<std::string>& nodes) {
  for (const std::string& node : nodes) ranks_.push_back({node});
}

void TrialReport::add_output(uint32_t rank, std::string_view text) {
  if (rank >= ranks_.size()) return;
  std::string& pending = ranks_[rank].unfinished_line += text;
  for (size_t end = 0; (end = pending.find('\n')) != pending.npos; pending.erase(0, end + 1))
    add_line(ranks_[rank], std::string_view(pending).substr(0, end));
}

void TrialReport::add_line(Rank& rank, std::string_view line) {
  const auto words = split_words(line);
  if (words.empty()) return;
  const auto number = [&](size_t index) {
    return index < words.size() ? parse_integer(words[index]).value_or(-1) : -1;
  };
  const auto* const phase = std::ranges::find(phases, words[0], &Phase::word);
  if (phase != phases.end()) rank.phase = phase - phases.begin();
  if (words[0] == trial_word::exchange) rank.size = number(1);
  if (words[0] == trial_word::links) links_planned_ = number(1);
  const auto peer = static_cast<size_t>(number(1));
  if (peer >= ranks_.size()) return;
  if (words[0] == trial_word::awaits) rank.awaited.insert(peer);
  if (words[0] == trial_word::heard) rank.awaited.erase(peer);
  if (words[0] == trial_word::link)
    links_.push_back({rank.node, ranks_[peer].node, static_cast<double>(number(2)) / 1e9,
                      static_cast<double>(number(3))});
}

bool TrialReport::judge_sizes(Findings& findings) const {
  bool are_right = true;
  for (const Rank& rank : ranks_) {
    if (rank.size == 0 || rank.size == std::ssize(ranks_)) continue;
    are_right = false;
    findings.error(
        "trial.size", {rank.node},
        Error(fmt::format("after MPI_Init, the world has {} on {{host}} instead of {}\nthe MPI "
                          "library speaks neither PMI-1 nor PMIx",
                          count_of(rank.size, "rank"), ranks_.size()),
              "install an MPI that is not built for another cluster manager alone"));
  }
  return are_right;
}

// Those who are further on are only waiting for the slowest.
void TrialReport::judge_hang(Findings& findings) const {
  const size_t phase = std::ranges::min(ranks_, {}, &Rank::phase).phase;
  Findings::Nodes nodes;
  Findings::Nodes in_a_pair;
  Findings::Nodes further;
  std::string pairs;
  for (const Rank& rank : ranks_) {
    (rank.phase == phase ? nodes : further).push_back(rank.node);
    if (rank.phase != phase) continue;
    for (const size_t peer : rank.awaited) {
      if (in_a_pair.size() < 2 * pairs_named)
        pairs += fmt::format("\n{} has nothing from {}", rank.node, ranks_[peer].node);
      in_a_pair.insert(in_a_pair.end(), {rank.node, ranks_[peer].node});
    }
  }
  // Those that are stuck may be calling one that takes no calls, and can make its own.
  if (pairs.empty() && !further.empty() && further.size() < nodes.size())
    pairs =
        "\nonly " + fold_hosts(further) + " got further, and may be what the others cannot reach";
  findings.error(
      check_for(phase), in_a_pair.empty() ? nodes : in_a_pair,
      Error(fmt::format("a small MPI program hangs {} on {{host}}{}", phases[phase].place, pairs),
            fix_or(phases[phase].fix_for_a_hang, findings)));
}

void TrialReport::judge(const wire::Job& job, bool has_hung, Findings& findings) const {
  if (!judge_sizes(findings) || job.state() == wire::SUCCEEDED) return;
  if (has_hung) return judge_hang(findings);
  const wire::Outcome& outcome = job.outcome();
  const std::string how =
      outcome.reason() + (outcome.detail().empty() ? "" : "\n" + outcome.detail());
  if (outcome.has_first_failure() && outcome.first_failure() < ranks_.size()) {
    const Rank& rank = ranks_[outcome.first_failure()];
    return findings.error(
        check_for(rank.phase), {rank.node},
        Error(fmt::format("a small MPI program fails {} on {{host}}\n{}", phases[rank.phase].place,
                          how),
              fix_or(rank.phase == 0 ? "install MPICH there again" : mend_network, findings)));
  }
  findings.error("trial.launch", {outcome.nodes().begin(), outcome.nodes().end()},
                 Error(std::string("a small MPI program ") +
                           (job.launched() ? "was ended" : "cannot be launched") + "\n" + how,
                       outcome.fix()));
}

}  // namespace beo::doctor

#include "lib/client/job_report.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <set>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/job_facts.h"

namespace beo {
namespace {

std::string how_far_it_came(const wire::Job& exec) {
  const std::set<uint32_t> begun(exec.begun().begin(), exec.begun().end());
  std::map<std::string, std::vector<std::string>> by_fate;
  for (const auto& [rank, facts] : ranks_of(exec)) {
    const bool has_finished = facts.exit != nullptr && !facts.exit->victim();
    by_fate[has_finished           ? "had finished"
            : begun.contains(rank) ? "was broken off"
                                   : "had not begun"]
        .push_back(*facts.node);
  }
  std::string text;
  for (const auto& [fate, nodes] : by_fate) text += "\nit " + fate + " on " + fold_hosts(nodes);
  return text;
}

// Across NFS nothing stops a running program from being overwritten.
bool died_of_a_rebuild(const wire::Job& job) {
  const int signal = job.outcome().exit_code() - exit_code::signal_base;
  if (signal != SIGBUS && signal != SIGSEGV && signal != SIGILL) return false;
  const std::string& name = job.argv(0);
  struct stat file{};
  if (name.find('/') == name.npos ||
      stat((name[0] == '/' ? name : job.directory() + "/" + name).c_str(), &file) != 0)
    return false;
  const int64_t changed_ms = file.st_ctim.tv_sec * 1000 + file.st_ctim.tv_nsec / 1'000'000;
  return changed_ms > job.started_ms() && changed_ms <= job.ended_ms();
}

}  // namespace

Error report_of(const wire::Job& job) {
  const wire::Outcome& outcome = job.outcome();
  std::string text = fmt::format("job {} ", wire::job_label(job.id()));
  if (job.state() == wire::CANCELLED) {
    text += "was cancelled" + std::string(outcome.reason().starts_with("by ") ? " " : ": ");
  } else if (job.state() == wire::SUCCEEDED) {
    text += "succeeded";
  } else {
    text += job.state() == wire::TIMEOUT ? "was ended: "
            : job.launched()             ? "failed: "
                                         : "not started: ";
  }
  if (job.attempt() > 1 && job.state() != wire::SUCCEEDED && job.state() != wire::CANCELLED)
    text.insert(text.size() - 2, fmt::format(" in attempt {}", job.attempt()));
  text += outcome.reason();
  if (!outcome.detail().empty()) text += "\n" + outcome.detail();
  if (job.is_exec() && job.state() == wire::CANCELLED) text += how_far_it_came(job);
  if (died_of_a_rebuild(job))
    text += "\n" + job.argv(0) +
            " was rewritten while it ran; give a new build a new name until the job has ended";
  if (job.lost_output_bytes() != 0) {
    text += fmt::format("\nits log lacks {} of output, for which there was no room",
                        format_size(job.lost_output_bytes()));
  }
  if (!job.copy_failure().empty())
    text += fmt::format("\nthe file of -o is not complete ({}); see: beoctl logs {}",
                        job.copy_failure(), wire::job_label(job.id()));
  return Error(text, outcome.fix(), outcome.exit_code());
}

std::string placement_of(const wire::Job& job) {
  const wire::Placement& placement = job.has_allocation() ? job.allocation() : job.placement();
  std::vector<std::string> nodes;
  for (const wire::NodePlace& place : placement.nodes()) nodes.push_back(place.node());
  return fmt::format("job {} starts {} on {}; -np sets the number", job.id(),
                     count_of(placement.ranks(), "rank"), fold_hosts(nodes));
}

}  // namespace beo

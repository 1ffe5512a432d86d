#include "lib/client/words.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/job_facts.h"

namespace beo {

std::string state_of(const wire::NodeInfo& node) {
  return !node.linked() ? "down" : node.record().drained() ? "drained" : "up";
}

std::string state_of(const wire::Job& job) { return wire::state_word(job.state()); }

std::string progress_of(const wire::TaskCounts& tasks) {
  const uint32_t done = tasks.succeeded() + tasks.failed() + tasks.cancelled();
  std::string text = fmt::format("{} of {} done", done, count_of(tasks.total(), "task"));
  for (const auto& [count, word] : {std::pair(tasks.failed(), "failed"),
                                    {tasks.cancelled(), "cancelled"},
                                    {tasks.started() - done, "running"}}) {
    if (count != 0) text += fmt::format(", {} {}", count, word);
  }
  return text;
}

std::string reason_of(const wire::Job& job) {
  const std::string& reason = job.has_outcome() ? job.outcome().reason() : job.wait_reason();
  if (!reason.empty() || job.state() == wire::QUEUED) return reason;
  return job.has_tasks()     ? progress_of(job.tasks())
         : job.attempt() > 1 ? fmt::format("attempt {}", job.attempt())
                             : "";
}

std::string command_line(const wire::Job& job) {
  std::vector<std::string> words;
  for (const auto& word : job.argv()) words.push_back(shell_quote(word));
  return join(words, " ");
}

std::string nodes_of(const wire::Job& job) { return fold_hosts(wire::node_names(job)); }

Millis run_time(const wire::Job& job) {
  if (job.started_ms() == 0) return Millis(0);
  return Millis((wire::has_ended(job) ? job.ended_ms() : unix_millis()) - job.started_ms());
}

std::map<uint32_t, RankFacts> ranks_of(const wire::Job& job) {
  std::map<uint32_t, RankFacts> ranks;
  for (const auto& place : job.placement().nodes()) {
    for (const auto& rank : place.ranks()) ranks[rank.rank()] = {&place.node(), &rank, nullptr};
  }
  for (const auto& exit : job.exits()) ranks.at(exit.rank()).exit = &exit;
  for (const auto& miss : job.misses()) ranks.at(miss.rank()).miss = &miss.why();
  return ranks;
}

std::string summary_of(const wire::Status& status) {
  std::map<std::string, std::vector<std::string>> by_state;
  uint32_t slots = 0;
  uint32_t used = 0;
  for (const auto& node : status.nodes()) {
    by_state[state_of(node)].push_back(node.record().name());
    if (state_of(node) != "up") continue;
    slots += node.slots();
    used += node.slots_used();
  }
  std::string text = fmt::format("{} up", count_of(std::ssize(by_state["up"]), "node"));
  for (const std::string state : {"drained", "down"}) {
    const auto& names = by_state[state];
    if (!names.empty()) text += fmt::format(", {} {} ({})", names.size(), state, fold_hosts(names));
  }
  return fmt::format("{}; {} of {} in use", text, used, count_of(slots, "slot"));
}

}  // namespace beo

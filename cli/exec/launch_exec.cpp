#include "cli/exec/launch_exec.h"

#include <fmt/core.h>

#include <set>

#include "cli/exec/node_outputs.h"
#include "cli/launch/launch.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "cli/print/progress.h"
#include "lib/base/prompt.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {
namespace {

constexpr size_t most_collected = 512 << 20;

void show_progress(ProgressBar& bar, const wire::Job& job) {
  const std::set<uint32_t> begun(job.begun().begin(), job.begun().end());
  std::vector<std::string> working;
  for (const auto& [rank, facts] : ranks_of(job)) {
    if (begun.contains(rank) && facts.exit == nullptr && facts.miss == nullptr)
      working.push_back(*facts.node);
  }
  if (working.empty()) return;
  const int done = job.exits_size() + job.misses_size();
  bar.show(done, job.placement().ranks(),
           fmt::format("{} of {} done; working: {}", done, job.placement().ranks(),
                       fold_hosts(working)));
}

void print_differences(const std::vector<NodeOutputs::Group>& groups) {
  if (groups.size() == 1) say("stdout is the same on " + heading_of(groups[0]));
  for (size_t i = 1; i < groups.size(); ++i) print(difference(groups[0], groups[i]));
}

void print_outputs(const wire::Job& job, const NodeOutputs& outputs, const Arguments& arguments) {
  if (arguments.has("--json")) return print(to_json(job, outputs));
  std::map<uint32_t, std::string> nodes;
  for (const auto& [rank, facts] : ranks_of(job)) nodes[rank] = *facts.node;
  for (const auto& group : outputs.groups(nodes, true))
    std::ignore = write_all(STDERR_FILENO, block_of(group));
  if (!arguments.has("--diff")) {
    for (const auto& group : outputs.groups(nodes, false)) print(block_of(group));
    return;
  }
  // A node that ran nothing does not differ; it is reported by itself.
  for (const wire::Miss& miss : job.misses()) nodes.erase(miss.rank());
  print_differences(outputs.groups(nodes, false));
}

}  // namespace

int launch_exec(client::Head& head, wire::JobSpec spec, const Arguments& arguments) {
  LaunchExtras extras;
  if (spec.exec().sudo())
    extras.password = ask_secret("Password for sudo (Enter if it needs none): ").value_or("");
  spec.mutable_exec()->set_has_password(!extras.password.empty());
  if (arguments.has("-l")) return launch(head, std::move(spec), arguments, extras);

  NodeOutputs outputs(most_collected);
  ProgressBar bar;
  uint64_t id = 0;
  extras.collect = [&](const wire::Chunk& chunk) { outputs.add(chunk); };
  extras.on_progress = [&](const wire::Job* job) {
    job == nullptr ? bar.hide() : show_progress(bar, *job);
  };
  extras.on_end = [&](const wire::Job& job) {
    id = job.id();
    print_outputs(job, outputs, arguments);
  };
  const int code = launch(head, std::move(spec), arguments, extras);
  if (!outputs.is_cut() || id == 0) return code;
  say(fmt::format("only the first {} of output is shown; for the rest: beoctl logs {}",
                  format_size(most_collected), id));
  return code == 0 ? exit_code::refused : code;
}

}  // namespace beo::cli

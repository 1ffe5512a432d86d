#include "cli/exec/launch_exec.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cli/launch/launch.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/process.h"
#include "lib/base/os/prompt.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {
namespace {

Fd in_memory(std::string_view text) {
  Fd file(memfd_create("output", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), text)) throw_errno("cannot compare the outputs");
  return file;
}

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

void NodeOutputs::add(const wire::Chunk& chunk) {
  is_cut_ = is_cut_ || chunk.data().size() > room_;
  if (is_cut_) return;
  room_ -= chunk.data().size();
  texts_[chunk.rank()][chunk.is_stderr() ? 1 : 0] += chunk.data();
}

const std::string& NodeOutputs::of(uint32_t rank, bool is_stderr) const {
  static const std::string nothing;
  const auto found = texts_.find(rank);
  return found == texts_.end() ? nothing : found->second[is_stderr ? 1 : 0];
}

std::vector<NodeOutputs::Group> NodeOutputs::groups(const std::map<uint32_t, std::string>& nodes,
                                                    bool is_stderr) const {
  std::vector<Group> groups;
  std::unordered_map<std::string_view, size_t> index;
  for (const auto& [rank, node] : nodes) {
    const auto [entry, is_new] = index.try_emplace(of(rank, is_stderr), groups.size());
    if (is_new) groups.push_back({{}, entry->first});
    groups[entry->second].nodes.push_back(node);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& it) { return it.nodes.size(); });
  return groups;
}

std::string heading_of(const NodeOutputs::Group& group) {
  const std::string hosts = fold_hosts(group.nodes);
  return group.nodes.size() == 1 ? hosts : fmt::format("{} ({})", hosts, group.nodes.size());
}

std::string block_of(const NodeOutputs::Group& group) {
  if (group.text.empty()) return "";
  return fmt::format("---------------\n{}\n---------------\n{}{}", heading_of(group), group.text,
                     group.text.ends_with('\n') ? "" : "\n");
}

std::string difference(const NodeOutputs::Group& usual, const NodeOutputs::Group& odd) {
  const std::array files{in_memory(usual.text), in_memory(odd.text)};
  const auto path = [](const Fd& file) {
    return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
  };
  const Captured diff = capture({"/usr/bin/diff", "-u", "--label", heading_of(usual), "--label",
                                 heading_of(odd), path(files[0]), path(files[1])},
                                {}, SIZE_MAX);
  if (!WIFEXITED(diff.status) || WEXITSTATUS(diff.status) != 1)
    throw Error("/usr/bin/diff cannot compare the outputs: " + diff.text,
                "see them with: beoctl logs");
  return diff.text;
}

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

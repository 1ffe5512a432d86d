#include <fmt/core.h>

#include <algorithm>

#include "cli/diagnosis/examination.h"
#include "cli/diagnosis/mpi_trial.h"
#include "cli/diagnosis/verdict.h"
#include "cli/launch/caller.h"
#include "cli/launch/mpi_choice.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"
#include "lib/system/mounts.h"

namespace beo::cli {
namespace {

// ~/bin is often first in PATH, and any search of it would hang.
std::string without_shares(const std::string& path, const wire::Settings& settings) {
  std::vector<std::string> folders;
  for (const auto folder : split(path, ':')) {
    const auto holds_it = [&](const std::string& share) { return is_under(folder, share); };
    if (std::ranges::none_of(settings.share_paths(), holds_it)) folders.emplace_back(folder);
  }
  return join(folders, ":");
}

std::string table_of(const std::vector<doctor::LinkSpeed>& links) {
  if (links.empty()) return "";
  const std::vector<bool> slow = doctor::slow_links(links);
  Table table({"FROM", "TO", ">LATENCY", ">BANDWIDTH", ""});
  for (size_t i = 0; i < links.size(); ++i) {
    const doctor::LinkSpeed& link = links[i];
    table.add({link.from, link.to, doctor::format_latency(link.latency_seconds),
               doctor::format_rate(link.bytes_per_second), slow[i] ? "slow" : ""});
  }
  return table.render() + "\n";
}

int run_doctor(const Arguments& arguments) {
  Findings findings;
  CheckedCluster cluster(arguments, findings);

  std::string path = variable("PATH").value_or("");
  if (cluster.home_hangs) path = without_shares(path, cluster.settings);
  const wire::Command caller = with_program(own_command("/"), {}, {"PATH=" + path});

  const std::string library = library_to_check(arguments.text("--mpi").value_or(""), path);
  wire::Brief brief;
  *brief.mutable_caller() = caller;
  brief.set_mpi_library(library);
  if (const auto python = arguments.text("--python"))
    brief.set_python(
        python->find('/') == python->npos
            ? *python
            : as_on_nodes(absolute_path(*python), {cluster.settings.share_paths().begin(),
                                                   cluster.settings.share_paths().end()}));
  examine(cluster, brief, findings);

  const auto has_gpus = [](const wire::NodeInfo& node) { return !node.sample().gpus().empty(); };
  if (variable("CUDA_VISIBLE_DEVICES") && std::ranges::any_of(cluster.nodes, has_gpus)) {
    findings.warn("gpu.visible", {cluster.nodes[0].record().name()},
                  Error("CUDA_VISIBLE_DEVICES is set in this shell, and ranks do not get it, "
                        "since cards differ by node",
                        "give each rank its own with: beoctl run --gpus-per-rank 1"));
  }
  const bool measure = arguments.has("--network");
  const TrialResult trial = try_mpi(cluster, caller, library, measure, findings);
  doctor::judge_speeds(trial.links, findings);
  if (arguments.has("--json")) {
    print(measure ? to_json(findings.folded(), trial.links) : to_json(findings.folded()));
  } else {
    print(table_of(trial.links) +
          findings_text(findings.folded(),
                        fmt::format("checked {}, and ran an MPI program of {}",
                                    fold_hosts(cluster.names()), count_of(trial.ranks, "rank"))));
  }
  return findings.has_errors() ? exit_code::failure : 0;
}

}  // namespace

Command doctor_command() {
  std::vector<Flag> flags = check_flags();
  flags.insert(flags.begin(),
               {{{"--network"}, "", "also measure MPI's latency and bandwidth between nodes"},
                {{"--mpi"}, "mpich|openmpi|PATH", "check this MPI"},
                {{"--python"}, "PATH", "ask this Python whether its frameworks see the GPUs"}});
  return {
      "doctor",
      "",
      "Find what is wrong with the cluster, and say how to mend it.\n"
      "Checks the share, MPI, the network, GPUs and each machine, and runs a small MPI program\n"
      "on every node. Exits with 1 if it finds an error.",
      "beoctl doctor --network",
      flags,
      run_doctor};
}

}  // namespace beo::cli

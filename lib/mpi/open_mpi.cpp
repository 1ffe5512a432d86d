#include "lib/mpi/open_mpi.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo::open_mpi {
namespace {

constexpr std::string_view alias_start = "beonode";

constexpr size_t rule_width = 74;
constexpr size_t longest_message = 8192;

constexpr std::array obituary_words = {
    "Primary job  terminated normally",      "noticed that process rank",
    "noticed that the job aborted",          "detected that one or more processes exited",
    "has exited due to process rank",        "MPI_ABORT was invoked",
    "has unexpectedly disconnected",         "Warning: setpgid",
    "ORTE has lost communication",           "ORTE was unable to reliably start",
    "ORTE does not know how to route",       "more process has sent help message",
    "more processes have sent help message", "orte_base_help_aggregate"};

bool goes_round_again(const wire::Placement& placement) {
  return std::ranges::any_of(placement.nodes(), [](const wire::NodePlace& place) {
    return std::cmp_less(place.machinefile_count(), place.ranks_size());
  });
}

}  // namespace

bool is_launcher(const std::string& mpirun) { return name_of(mpirun) == "orterun"; }

std::optional<std::string> find_in_folder(const std::string& folder) {
  const std::string path = folder + "/orterun";
  return access(path.c_str(), X_OK) == 0 ? std::optional(path) : std::nullopt;
}

std::string hostfile(const wire::Placement& placement) {
  const bool is_by_rank = goes_round_again(placement);
  std::vector<std::string> lines(is_by_rank ? placement.ranks() : 0);
  for (int i = 0; i < placement.nodes_size(); ++i) {
    const std::string name = fmt::format("{}{}", alias_start, i + 1);
    if (!is_by_rank)
      lines.push_back(fmt::format("{} slots={}", name, placement.nodes(i).ranks_size()));
    for (const auto& rank : placement.nodes(i).ranks()) {
      if (is_by_rank) lines[rank.rank()] = name;
    }
  }
  return join(lines, "\n") + "\n";
}

void add_settings(Environment& environment, const std::string& programs,
                  const std::string& hostfile_path, const wire::Placement& placement) {
  const std::string enough = std::to_string(placement.nodes_size() + 64);
  const auto set = [&](const std::string& name, const std::string& value) {
    environment.set("OMPI_MCA_" + name, value);
  };
  set("plm", "rsh");
  set("ras", "^slurm,tm,gridengine,lsf");
  set("plm_rsh_agent", programs + "/beo-stub");
  set("orte_default_hostfile", hostfile_path);
  set("if_base_do_not_resolve", "1");
  // Every orted is started from here, stays a child of its step, and talks only to mpirun.
  set("plm_rsh_no_tree_spawn", "1");
  set("plm_rsh_num_concurrent", enough);
  set("orte_leave_session_attached", "1");
  set("routed_radix", enough);
  set("hwloc_base_binding_policy", "none");
  set("rmaps_base_oversubscribe", "1");
  set("rmaps_base_mapping_policy", goes_round_again(placement) ? "seq" : "slot");
  environment.set("OMPI_ALLOW_RUN_AS_ROOT", "1");
  environment.set("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
}

void prepare_mpirun(Environment& environment, wire::Command& setting, const Environment& job,
                    const std::string& folder, const wire::Placement& placement) {
  // It reads ~/.openmpi, which the ranks do for themselves, and takes SHELL for that of the nodes.
  environment.set("HOME", folder);
  environment.set("SHELL", "/bin/bash");
  environment.set("TMPDIR", folder);
  for (const char* name : {"OPAL_PREFIX", "OMPI_MCA_oob_tcp_dynamic_ipv4_ports"}) {
    if (const auto value = job.get(name)) environment.set(name, *value);
  }
  // Before each launcher it closes every descriptor up to the limit, one by one.
  wire::Limit& files = *setting.add_limits();
  files.set_resource(RLIMIT_NOFILE);
  files.set_soft(1024 + 4 * placement.nodes_size());
  files.set_hard(UINT64_MAX);
}

// Called by its path, it would put its own folder first in the PATH of all that it starts.
std::string call_by_name(Environment& environment, const std::string& mpirun) {
  if (mpirun.find(' ') != mpirun.npos) return mpirun;
  environment.set("OMPI_MCA_orte_launch_agent", parent_of(mpirun) + "/orted");
  return name_of(mpirun);
}

void keep_files_in(Environment& environment, const std::string& folder) {
  environment.set("OMPI_MCA_orte_tmpdir_base", folder);
  environment.set("OMPI_MCA_btl_vader_backing_directory", folder);
  environment.set("OMPI_MCA_osc_sm_backing_directory", folder);
  environment.set("OMPI_MCA_osc_rdma_backing_directory", folder);
}

bool is_proxy_call(const std::vector<std::string>& argv) {
  return argv.size() == 3 && argv[2].find("orte_hnp_uri") != std::string::npos;
}

std::string Messages::without_obituaries(std::string_view lines) {
  std::string kept;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    lines.remove_prefix(line.size());
    const bool was_open = !open_.empty();
    open_ += line;
    const bool is_rule = trim(line) == std::string(rule_width, '-');
    if (was_open != is_rule && open_.size() < longest_message) continue;
    if (!is_obituary(open_)) kept += open_;
    open_.clear();
  }
  return kept;
}

// The words are shell text.
std::optional<hydra::ProxyCall> parse_launch(std::span<const std::string> words,
                                             const wire::Placement& placement) {
  std::string text = words.size() < 2 ? "" : join({words.begin() + 1, words.end()}, " ");
  if (text.find("orte_hnp_uri") == text.npos) return std::nullopt;
  // That port is mpirun's. Nobody calls an orted.
  constexpr std::string_view port_option = "-mca oob_tcp_dynamic_ipv4_ports ";
  if (const size_t at = text.find(port_option); at != text.npos)
    text.erase(at, text.find(' ', at + port_option.size()) - at);
  // An orted launches nothing, but gives up if the head's launcher is not on its node.
  constexpr std::string_view agent_option = "-mca plm_rsh_agent ";
  if (size_t at = text.find(agent_option); at != text.npos) {
    at += agent_option.size();
    text.replace(at, text.find(' ', at) - at, "/bin/false");
  }
  std::string node = words[0];
  if (node.starts_with(alias_start)) {
    const int64_t number = parse_integer(node.substr(alias_start.size())).value_or(0);
    if (number >= 1 && number <= placement.nodes_size())
      node = placement.nodes(static_cast<int>(number) - 1).node();
  }
  return hydra::ProxyCall{node, {"/bin/sh", "-c", text}};
}

// The text has orte_hnp_uri "ID;tcp://ADDRESS,ADDRESS:PORT".
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address) {
  constexpr std::string_view scheme = "tcp://";
  if (proxy_argv.empty()) return;
  std::string& text = proxy_argv.back();
  size_t start = text.find(scheme, text.find("orte_hnp_uri"));
  if (start == text.npos) return;
  start += scheme.size();
  text.replace(start, text.find(':', start) - start, address);
}

bool is_obituary(std::string_view message) {
  return std::ranges::any_of(
      obituary_words, [&](const char* words) { return message.find(words) != message.npos; });
}

}  // namespace beo::open_mpi

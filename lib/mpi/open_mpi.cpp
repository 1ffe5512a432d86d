#include "lib/mpi/open_mpi.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo::open_mpi {
namespace {

constexpr std::string_view alias_start = "beonode";

// orte_hnp_uri or prte_hnp_uri: the option that tells a proxy where mpirun listens.
constexpr std::string_view uri_option = "rte_hnp_uri";

bool goes_round_again(const wire::Placement& placement) {
  return std::ranges::any_of(placement.nodes(), [](const wire::NodePlace& place) {
    return std::cmp_less(place.machinefile_count(), place.ranks_size());
  });
}

}  // namespace

bool is_launcher(const std::string& mpirun) {
  const std::string name = name_of(mpirun);
  return name == "orterun" || name == "mpirun.openmpi" || name == "mpirun";
}

// Version 5 has no orterun, and is known by another of its tools.
std::optional<std::string> find_in_folder(const std::string& folder) {
  if (is_runnable(folder + "/orterun")) return folder + "/orterun";
  if (!is_runnable(folder + "/ompi_info")) return std::nullopt;
  for (const char* name : {"/mpirun.openmpi", "/mpirun"}) {
    if (is_runnable(folder + name)) return folder + name;
  }
  return std::nullopt;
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

void add_settings(Environment& environment, const std::string& rsh,
                  const std::string& hostfile_path, const wire::Placement& placement) {
  const std::string enough = std::to_string(placement.nodes_size() + 64);
  const auto set = [&](const std::string& name, const std::string& value) {
    environment.set("OMPI_MCA_" + name, value);
  };
  set("plm", "rsh");
  set("ras", "^slurm,tm,gridengine,lsf");
  set("plm_rsh_agent", rsh);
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
  // The same for version 5.
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"plm", "ssh"},
           {"ras", "^slurm,pbs,gridengine,lsf"},
           {"plm_ssh_agent", rsh},
           {"prte_default_hostfile", hostfile_path},
           {"plm_ssh_no_tree_spawn", "1"},
           {"plm_ssh_num_concurrent", enough},
           {"prte_leave_session_attached", "1"},
           {"prte_rml_radix", enough},
           {"hwloc_default_binding_policy", "none"},
           {"rmaps_default_mapping_policy",
            goes_round_again(placement) ? "seq:oversubscribe" : "slot:oversubscribe"}})
    environment.set(std::string("PRTE_MCA_") + name, value);
  environment.set("OMPI_ALLOW_RUN_AS_ROOT", "1");
  environment.set("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
}

// Called by its path, it would put its own folder first in the PATH of all that it starts.
std::string call_by_name(Environment& environment, const std::string& mpirun) {
  if (name_of(mpirun) != "orterun" || mpirun.find(' ') != mpirun.npos) return mpirun;
  environment.set("OMPI_MCA_orte_launch_agent", parent_of(mpirun) + "/orted");
  return name_of(mpirun);
}

void keep_files_in(Environment& environment, const std::string& folder) {
  environment.set("OMPI_MCA_orte_tmpdir_base", folder);
  environment.set("OMPI_MCA_btl_vader_backing_directory", folder);
  environment.set("OMPI_MCA_btl_sm_backing_directory", folder);
  environment.set("OMPI_MCA_osc_sm_backing_directory", folder);
  environment.set("OMPI_MCA_osc_rdma_backing_directory", folder);
}

bool is_proxy_call(const std::vector<std::string>& argv) {
  return argv.size() == 3 && argv[2].find(uri_option) != std::string::npos;
}

// The words are shell text.
std::optional<launcher::ProxyCall> parse_launch(std::span<const std::string> words,
                                                const wire::Placement& placement) {
  std::string text = words.size() < 2 ? "" : join({words.begin() + 1, words.end()}, " ");
  if (text.find(uri_option) == text.npos) return std::nullopt;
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
  return launcher::ProxyCall{node, {"/bin/sh", "-c", text}};
}

// The text has orte_hnp_uri "ID;tcp://ADDRESS,ADDRESS:PORT".
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address) {
  constexpr std::string_view scheme = "tcp://";
  if (proxy_argv.empty()) return;
  std::string& text = proxy_argv.back();
  size_t start = text.find(scheme, text.find(uri_option));
  if (start == text.npos) return;
  start += scheme.size();
  text.replace(start, text.find(':', start) - start, address);
}

}  // namespace beo::open_mpi

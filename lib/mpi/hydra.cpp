#include "lib/mpi/hydra.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/error.h"

namespace beo::hydra {
namespace {

bool is_describable(const wire::Placement& placement) {
  constexpr size_t room = 1024;
  const auto& nodes = placement.nodes();
  std::string mapping = "(vector)";
  for (int first = 0, end = 0; first < nodes.size(); first = end) {
    const uint32_t count = nodes[first].machinefile_count();
    while (end < nodes.size() && nodes[end].machinefile_count() == count) ++end;
    mapping += fmt::format(",({},{},{})", first, end - first, count);
  }
  return mapping.size() < room;
}

}  // namespace

std::optional<std::string> find_in_folder(const std::string& folder) {
  for (const char* name : {"/mpirun.mpich", "/mpiexec.hydra"}) {
    if (std::string path = folder + name; access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string machinefile(const wire::Placement& placement) {
  std::string text;
  for (const auto& place : placement.nodes()) {
    text += fmt::format("{}:{}\n", place.node(), place.machinefile_count());
  }
  return text;
}

void add_settings(Environment& environment, const std::string& rsh,
                  const std::string& machinefile_path) {
  environment.set("HYDRA_HOST_FILE", machinefile_path);
  environment.set("HYDRA_LAUNCHER", "rsh");
  environment.set("HYDRA_LAUNCHER_EXEC", rsh);
  environment.set("HYDRA_LAUNCHER_AUTOFORK", "0");  // or it starts the head's proxy by itself
}

void add_machinefile_option(std::vector<std::string>& words, const std::string& machinefile_path) {
  for (const std::string name :
       {"f", "hostfile", "machinefile", "machine", "host", "hosts", "hostlist", "ppn", "perhost"}) {
    const auto is_it = [&](const std::string& word) {
      const std::string option = word.substr(0, word.find('='));
      return option == "-" + name || option == "--" + name;
    };
    if (std::ranges::any_of(words, is_it)) return;  // the user places the ranks
  }
  words.insert(words.begin() + 1, {"-machinefile", machinefile_path});
}

std::optional<launcher::ProxyCall> parse_launch(std::span<const std::string> words) {
  if (words.size() < 2) return std::nullopt;
  launcher::ProxyCall call{words[0], {words.begin() + 1, words.end()}};
  std::string& program = call.argv[0];
  if (program.size() > 2 && program.starts_with('"') && program.ends_with('"')) {
    program = program.substr(1, program.size() - 2);
  }
  return call;
}

void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address) {
  const auto option = std::ranges::find(proxy_argv, "--control-port");
  if (std::distance(option, proxy_argv.end()) < 2) return;
  std::string& endpoint = *std::next(option);
  endpoint.replace(0, endpoint.rfind(':'), address);
}

void make_describable(wire::Placement& placement) {
  if (is_describable(placement)) return;
  wire::Placement sorted = placement;
  auto& nodes = *sorted.mutable_nodes();
  const bool goes_round = std::ranges::any_of(nodes, [](const wire::NodePlace& it) {
    return std::cmp_not_equal(it.ranks_size(), it.machinefile_count());
  });
  const uint32_t first = nodes[0].machinefile_count();
  std::stable_sort(nodes.pointer_begin(), nodes.pointer_end(),
                   [&](const wire::NodePlace* a, const wire::NodePlace* b) {
                     return std::pair(a->machinefile_count() == first, a->machinefile_count()) >
                            std::pair(b->machinefile_count() == first, b->machinefile_count());
                   });
  if (goes_round || !is_describable(sorted)) {
    throw Error("MPICH's mpirun would crash on so many nodes whose counts of ranks differ",
                goes_round ? "sort the machinefile by its counts"
                           : "give more nodes the same count, for instance with -ppn");
  }
  uint32_t next = 0;
  for (wire::NodePlace& place : nodes) {
    for (wire::RankPlace& rank : *place.mutable_ranks()) rank.set_rank(next++);
  }
  placement = std::move(sorted);
  placement.add_warnings(
      "MPICH's mpirun would crash on this order of nodes, so those with equal counts were put "
      "together; `beoctl show` tells where each rank ran");
}

}  // namespace beo::hydra

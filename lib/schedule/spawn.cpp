#include "lib/schedule/spawn.h"

#include <fmt/core.h>
#include <algorithm>
#include <numeric>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/schedule/place.h"

namespace beo {
namespace {

std::string without_domain(std::string_view name) {
  return std::string(name.substr(0, name.find('.')));
}

// A host comes as "node1", with its domain, or as "node1:4"; "localhost" is the parent's.
int index_of_host(const wire::Placement& placement, std::string_view host, int parents_node) {
  const std::string_view name = trim(host.substr(0, host.find(':')));
  if (name == "localhost") return parents_node;
  const auto& nodes = placement.nodes();
  auto found = std::ranges::find(nodes, name, &wire::NodePlace::node);
  if (found == nodes.end()) {
    found = std::ranges::find_if(nodes, [&](const wire::NodePlace& it) {
      return without_domain(it.node()) == name || it.node() == without_domain(name);
    });
  }
  if (found == nodes.end()) throw Error("the job holds no slot on " + printable(name));
  return static_cast<int>(found - nodes.begin());
}

std::vector<int> nodes_for(const wire::App& app, const wire::Placement& placement,
                           int parents_node) {
  std::vector<int> nodes;
  for (const std::string& list : app.hosts()) {
    for (const auto host : split(list, ','))
      nodes.push_back(index_of_host(placement, host, parents_node));
  }
  if (!nodes.empty()) return nodes;
  nodes.resize(placement.nodes_size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

}  // namespace

void place_spawn(wire::Placement& placement, const wire::Spawn& spawn, int parents_node,
                 const std::set<uint32_t>& ended) {
  uint64_t total = placement.ranks();
  for (const wire::App& app : spawn.apps()) {
    if (app.ranks() == 0 || app.argv().empty()) throw Error("it names no program, or no ranks");
    total += app.ranks();
  }
  if (spawn.apps().empty()) throw Error("it names no program");
  if (total > max_ranks)
    throw Error(fmt::format("the job would have {} ranks; the limit is {}", total, max_ranks));

  std::vector<int64_t> running;
  for (const wire::NodePlace& node : placement.nodes()) {
    running.push_back(std::ranges::count_if(
        node.ranks(), [&](const wire::RankPlace& it) { return !ended.contains(it.rank()); }));
  }
  const auto load = [&](int node) {
    return static_cast<double>(running[node] + 1) / std::max(1, placement.nodes(node).slots_size());
  };
  std::vector<int> chosen;
  for (const wire::App& app : spawn.apps()) {
    const std::vector<int> nodes = nodes_for(app, placement, parents_node);
    const size_t first = chosen.size();
    for (uint32_t i = 0; i < app.ranks(); ++i) {
      const int node = chosen.emplace_back(std::ranges::min(nodes, {}, load));
      const int most = std::max(max_ranks_on_a_node, placement.nodes(node).slots_size());
      if (++running[node] <= most) continue;
      throw Error(fmt::format("that would put more than {} ranks on {}", most,
                              placement.nodes(node).node()));
    }
    std::sort(chosen.begin() + static_cast<ptrdiff_t>(first), chosen.end());
  }
  for (const int index : chosen) {
    wire::NodePlace& node = *placement.mutable_nodes(index);
    wire::RankPlace place = spawned_place(node, placement.ranks());
    *node.add_ranks() = std::move(place);
    placement.set_ranks(placement.ranks() + 1);
  }
}

wire::RankPlace spawned_place(const wire::NodePlace& node, uint32_t rank) {
  wire::RankPlace place;
  place.set_rank(rank);
  place.set_is_spawned(true);
  *place.mutable_gpus() = node.gpus();
  for (const wire::RankPlace& other : node.ranks()) {
    if (other.is_spawned()) break;
    place.mutable_cpus()->MergeFrom(other.cpus());
  }
  return place;
}

}  // namespace beo

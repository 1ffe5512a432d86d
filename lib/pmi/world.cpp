#include "lib/pmi/world.h"

#include <fmt/core.h>

#include <map>

namespace beo::pmi {
namespace {

std::vector<wire::Block> blocks_of(std::span<const uint32_t> node_of) {
  std::vector<wire::Block> blocks;
  for (size_t first = 0, end = 0; first < node_of.size(); first = end) {
    while (end < node_of.size() && node_of[end] == node_of[first]) ++end;
    const bool continues = !blocks.empty() && blocks.back().ranks_each() == end - first &&
                           blocks.back().first_node() + blocks.back().nodes() == node_of[first];
    if (!continues) {
      blocks.emplace_back().set_first_node(node_of[first]);
      blocks.back().set_ranks_each(end - first);
    }
    blocks.back().set_nodes(blocks.back().nodes() + 1);
  }
  return blocks;
}

}  // namespace

World::World(wire::World description) : description_(std::move(description)) {
  for (const wire::Block& block : description_.layout()) {
    for (uint32_t i = 0; i < block.nodes(); ++i)
      node_of_.insert(node_of_.end(), block.ranks_each(), block.first_node() + i);
  }
}

uint32_t World::app_of(uint32_t rank) const {
  uint32_t number = 0;
  for (const wire::App& app : description_.origin().apps()) {
    if (rank < app.ranks()) return number;
    rank -= app.ranks();
    ++number;
  }
  return 0;
}

std::vector<uint32_t> World::nodes() const { return distinct(node_of_); }

std::vector<uint32_t> World::ranks_on(uint32_t node) const {
  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < size(); ++rank) {
    if (node_of_[rank] == node) ranks.push_back(rank);
  }
  return ranks;
}

// MPICH wants the world's own nodes numbered from 0, in the order in which they first appear.
std::string World::process_mapping() const {
  std::map<uint32_t, uint32_t> numbers;
  std::vector<uint32_t> renumbered;
  renumbered.reserve(size());
  for (const uint32_t node : node_of_)
    renumbered.push_back(numbers.try_emplace(node, numbers.size()).first->second);
  std::string text = "(vector";
  for (const wire::Block& block : blocks_of(renumbered))
    text += fmt::format(",({},{},{})", block.first_node(), block.nodes(), block.ranks_each());
  return text + ")";
}

wire::World describe_world(const wire::Placement& placement, uint32_t number, uint32_t first_rank,
                           uint32_t count) {
  std::vector<uint32_t> node_of(count);
  for (int node = 0; node < placement.nodes_size(); ++node) {
    for (const wire::RankPlace& place : placement.nodes(node).ranks()) {
      if (place.rank() >= first_rank && place.rank() - first_rank < count)
        node_of[place.rank() - first_rank] = node;
    }
  }
  wire::World world;
  world.set_number(number);
  world.set_first_rank(first_rank);
  for (const wire::NodePlace& node : placement.nodes())
    world.set_slots(world.slots() + node.slots_size());
  for (wire::Block& block : blocks_of(node_of)) *world.add_layout() = std::move(block);
  return world;
}

std::vector<uint32_t> distinct(std::vector<uint32_t> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

std::string namespace_of(const std::string& start, uint32_t world) {
  return fmt::format("{}-{}", start, world);
}

Environment variables(const World& world, uint32_t rank, const Address& address) {
  const std::vector<uint32_t> neighbours = world.ranks_on(world.node_of(rank));
  const auto local_rank = std::ranges::find(neighbours, rank) - neighbours.begin();
  Environment environment;
  const auto set = [&](std::initializer_list<const char*> names, const auto& value) {
    for (const char* name : names) environment.set(name, fmt::format("{}", value));
  };
  // Scripts and frameworks read those of either family's mpirun.
  set({"PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"}, rank);
  set({"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}, world.size());
  set({"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"}, local_rank);
  set({"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, neighbours.size());
  set({"OMPI_UNIVERSE_SIZE"}, world.universe_size());

  set({"PMI_FD"}, address.descriptor);
  // MPICH 5 will not guess between two offers. One that lacks PMI-1 takes PMIx all the same.
  set({"MPIR_CVAR_PMI_VERSION"}, 1);
  if (world.is_spawned()) set({"PMI_SPAWNED"}, 1);

  // A client takes the newest of these that it knows.
  set({"PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3", "PMIX_SERVER_URI21"},
      fmt::format("{}.0;tcp4://127.0.0.1:{}", address.name, address.pmix_port));
  set({"PMIX_NAMESPACE"}, namespace_of(address.name, world.number()));
  set({"PMIX_HOSTNAME"}, address.node);
  set({"PMIX_SECURITY_MODE"}, "native");
  set({"PMIX_GDS_MODULE"}, "hash");
  set({"PMIX_BFROP_BUFFER_TYPE"}, "PMIX_BFROP_BUFFER_NON_DESC");
  // Otherwise Open MPI 4, finding no orted, takes itself for a lone process.
  set({"OMPI_MCA_schizo"}, "ompi");
  return environment;
}

}  // namespace beo::pmi

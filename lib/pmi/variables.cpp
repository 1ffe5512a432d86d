#include "lib/pmi/variables.h"

#include <fmt/core.h>
#include <algorithm>

namespace beo::pmi {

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

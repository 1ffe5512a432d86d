#include "daemon/pmix/job_info.h"

#include <map>

#include "lib/base/text.h"

namespace beo::pmix {
namespace {

using RanksByNode = std::map<uint32_t, std::vector<std::string>>;

// `local_rank` counts this world's ranks on the node, and a node rank those of all worlds.
Infos rank_info(const pmi::World& world, const wire::PmixSetup& setup, uint32_t rank,
                size_t local_rank) {
  Infos info;
  info.add_rank(PMIX_RANK, rank);  // must come first
  info.add_rank(PMIX_GLOBAL_RANK, world.job_rank(rank));
  info.add_uint32(PMIX_APPNUM, world.app_of(rank));
  info.add_uint16(PMIX_LOCAL_RANK, local_rank);
  info.add_uint16(PMIX_NODE_RANK, world.job_rank(local_rank));
  info.add_uint32(PMIX_NODEID, world.node_of(rank));
  info.add_text(PMIX_HOSTNAME, setup.nodes(static_cast<int>(world.node_of(rank))));
  if (world.is_spawned()) {
    const wire::Process& parent = world.description().origin().parent();
    info.add_flag(PMIX_SPAWNED);
    info.add_process(
        PMIX_PARENT_ID,
        make_process(pmi::namespace_of(setup.namespace_start(), parent.world()), parent.rank()));
  }
  return info;
}

void add_maps(Infos& info, const RanksByNode& ranks, const wire::PmixSetup& setup) {
  std::vector<std::string> names;
  std::vector<std::string> lists;
  for (const auto& [node, on_it] : ranks) {
    names.push_back(setup.nodes(static_cast<int>(node)));
    lists.push_back(join(on_it, ","));
  }
  info.add_uint32(PMIX_NUM_NODES, names.size());
  info.add_text(PMIX_NODE_MAP, join(names, ","));
  info.add_text(PMIX_PROC_MAP, join(lists, ";"));
}

}  // namespace

Infos job_info(const pmi::World& world, const wire::PmixSetup& setup) {
  Infos info;
  info.add_text(PMIX_JOBID, pmi::namespace_of(setup.namespace_start(), world.number()));
  info.add_uint32(PMIX_JOB_SIZE, world.size());
  info.add_uint32(PMIX_MAX_PROCS, world.job_rank(world.size()));
  info.add_uint32(PMIX_UNIV_SIZE, world.universe_size());
  info.add_uint32(PMIX_JOB_NUM_APPS, std::max(1, world.description().origin().apps_size()));
  info.add_text(PMIX_ANL_MAP, world.process_mapping());
  info.add_text(PMIX_TMPDIR, setup.folder());
  info.add_text(PMIX_NSDIR, folder_of(world, setup));
  info.add_flag(PMIX_TDIR_RMCLEAN);

  RanksByNode ranks;
  std::vector<Infos> of_ranks;
  for (uint32_t rank = 0; rank < world.size(); ++rank) {
    std::vector<std::string>& neighbours = ranks[world.node_of(rank)];
    of_ranks.push_back(rank_info(world, setup, rank, neighbours.size()));
    neighbours.push_back(std::to_string(rank));
  }
  add_maps(info, ranks, setup);
  for (Infos& of_rank : of_ranks) info.add_infos(PMIX_PROC_DATA, std::move(of_rank));
  return info;
}

std::string folder_of(const pmi::World& world, const wire::PmixSetup& setup) {
  return setup.folder() + "/" + std::to_string(world.number());
}

}  // namespace beo::pmix

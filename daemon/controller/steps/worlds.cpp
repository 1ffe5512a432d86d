#include "daemon/controller/steps/worlds.h"

#include <algorithm>

#include "lib/base/error.h"
#include "lib/pmi/world.h"
#include "lib/schedule/spawn.h"

namespace beo::controller {

wire::World launch_world(const wire::Job& job, const wire::JobSpec& spec) {
  wire::World world = pmi::describe_world(job.placement(), 0, 0, job.placement().ranks());
  for (const wire::Section& section : spec.sections())
    world.mutable_origin()->add_apps()->set_ranks(section.ranks());
  return world;
}

uint32_t Worlds::made_by(const wire::Job& job, uint32_t asker, uint64_t request) {
  const auto found = std::ranges::find_if(job.spawns(), [&](const wire::SpawnRecord& it) {
    return it.asker() == asker && it.request() == request;
  });
  return found == job.spawns().end() ? 0 : found - job.spawns().begin() + 1;
}

wire::Job Worlds::with_spawn(wire::Job job, uint32_t asker, const wire::PmiRequest& request,
                             const std::set<uint32_t>& ended) {
  wire::SpawnRecord& record = *job.add_spawns();
  record.set_asker(asker);
  record.set_request(request.id());
  record.set_first_rank(job.placement().ranks());
  place_spawn(*job.mutable_placement(), request.spawn(), static_cast<int>(asker), ended);
  record.set_ranks(job.placement().ranks() - record.first_rank());
  return job;
}

bool Worlds::describe(const wire::Job& job, uint32_t number, const wire::Spawn& origin) {
  if (spawned_.contains(number)) return false;
  const wire::SpawnRecord& record = job.spawns(static_cast<int>(number) - 1);
  wire::World& world = spawned_[number] =
      pmi::describe_world(job.placement(), number, record.first_rank(), record.ranks());
  *world.mutable_origin() = origin;
  return true;
}

bool Worlds::note(const wire::Job& job, const wire::Progress& progress) {
  if (std::cmp_greater(progress.world(), job.spawns_size())) return false;
  auto& most = programs_[progress.world()];
  uint32_t& own = most.at(progress.by_pmix() ? 1 : 0);
  if (progress.programs() <= own) return false;
  own = progress.programs();
  if (most[0] == most[1]) {
    throw Error("its ranks use two different MPIs, of which one speaks PMI-1 and the other PMIx",
                "build all its programs with one MPI, and install the same on every node");
  }
  return true;
}

bool Worlds::awaits(const wire::Job& job, const wire::RankExit& exit) const {
  const uint32_t world = world_of(job, exit.rank());
  const auto most = programs_.find(world);
  return (world != 0 && exit.programs() == 0) ||
         (most != programs_.end() && exit.programs() < std::ranges::max(most->second));
}

uint32_t Worlds::world_of(const wire::Job& job, uint32_t rank) {
  return std::ranges::upper_bound(job.spawns(), rank, {}, &wire::SpawnRecord::first_rank) -
         job.spawns().begin();
}

}  // namespace beo::controller

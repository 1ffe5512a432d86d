// The MPI worlds of one running job: the one that it was launched with, and one for each
// MPI_Comm_spawn. Where the children go is the controller's decision, and so is in the job's
// record. What they run comes again from the parent's step after a restart.
#pragma once

#include <array>
#include <map>
#include <set>

#include "lib/wire/job.pb.h"
#include "lib/wire/pmi.pb.h"

namespace beo::controller {

// World 0.
[[nodiscard]] wire::World launch_world(const wire::Job& job, const wire::JobSpec& spec);

class Worlds {
 public:
  // The number of the world that this request has made, or 0 if it has made none yet.
  [[nodiscard]] static uint32_t made_by(const wire::Job& job, uint32_t asker, uint64_t request);

  // The job with the children added, as its next world. Throws if they cannot be placed.
  [[nodiscard]] static wire::Job with_spawn(wire::Job job, uint32_t asker,
                                            const wire::PmiRequest& request,
                                            const std::set<uint32_t>& ended);

  // False if it was known already.
  bool describe(const wire::Job& job, uint32_t number, const wire::Spawn& origin);
  [[nodiscard]] const std::map<uint32_t, wire::World>& spawned() const { return spawned_; }

  // False if that is no news. Throws if ranks of one world speak different protocols.
  bool note(const wire::Job& job, const wire::Progress& progress);

  // Whether other ranks, or its parent, wait for an MPI program that this rank never started.
  [[nodiscard]] bool awaits(const wire::Job& job, const wire::RankExit& exit) const;

  [[nodiscard]] static uint32_t world_of(const wire::Job& job, uint32_t rank);

 private:
  std::map<uint32_t, wire::World> spawned_;
  // By world, then for PMI-1 and PMIx: the highest number of a program that has spoken it.
  std::map<uint32_t, std::array<uint32_t, 2>> programs_;
};

}  // namespace beo::controller

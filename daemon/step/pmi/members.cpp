#include "daemon/step/pmi/members.h"

#include <algorithm>

namespace beo::step {

const pmi::World* Members::add_world(const wire::World& description) {
  const auto [entry, is_new] = worlds_.try_emplace(description.number(), description);
  return is_new ? &entry->second : nullptr;
}

Member& Members::add(Rank& rank, const pmi::World& world) {
  const Member member{rank, world, rank.number() - world.job_rank(0)};
  return members_.emplace(rank.number(), member).first->second;
}

Member* Members::find(uint32_t rank) {
  const auto found = members_.find(rank);
  return found == members_.end() ? nullptr : &found->second;
}

Member* Members::find(const wire::Process& process) {
  const auto world = worlds_.find(process.world());
  if (world == worlds_.end() || process.rank() >= world->second.size()) return nullptr;
  return find(world->second.job_rank(process.rank()));
}

Member* Members::with_program(pid_t pid) {
  const auto found = std::ranges::find_if(
      members_, [&](const auto& it) { return pid != 0 && it.second.rank.mpi().program() == pid; });
  return found == members_.end() ? nullptr : &found->second;
}

uint32_t Members::on_init(const Member& member, pid_t program, bool by_pmix) {
  const uint32_t programs = member.rank.mpi().on_init(program, member.world.size() > 1);
  wire::Progress& progress = progress_[{member.world.number(), by_pmix}];
  if (programs > progress.programs()) {
    progress.set_world(member.world.number());
    progress.set_programs(programs);
    progress.set_by_pmix(by_pmix);
    announce_(progress);
  }
  return programs;
}

void Members::announce_again() const {
  for (const auto& [key, progress] : progress_) announce_(progress);
}

}  // namespace beo::step

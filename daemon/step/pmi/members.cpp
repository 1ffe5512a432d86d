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

uint32_t Members::on_init(const Member& member, pid_t program) {
  const uint32_t programs = member.rank.mpi().on_init(program, member.world.size() > 1);
  if (uint32_t& most = most_programs_[member.world.number()]; programs > most) {
    most = programs;
    announce(member.world.number());
  }
  return programs;
}

void Members::announce_again() const {
  for (const auto& [world, programs] : most_programs_) announce(world);
}

void Members::announce(uint32_t world) const {
  wire::Progress progress;
  progress.set_world(world);
  progress.set_programs(most_programs_.at(world));
  announce_(progress);
}

}  // namespace beo::step

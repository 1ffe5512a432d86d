// This node's ranks as members of the job's worlds. Both protocols find their clients here.
#pragma once

#include <functional>
#include <map>

#include "daemon/step/process/rank.h"
#include "lib/pmi/world.h"

namespace beo::step {

struct Member {
  Rank& rank;
  const pmi::World& world;
  uint32_t rank_in_world;
};

class Members {
 public:
  using Announce = std::function<void(const wire::Progress&)>;

  explicit Members(Announce announce) : announce_(std::move(announce)) {}

  // Null if it is known already.
  const pmi::World* add_world(const wire::World& description);
  [[nodiscard]] const std::map<uint32_t, pmi::World>& worlds() const { return worlds_; }

  Member& add(Rank& rank, const pmi::World& world);
  void remove(uint32_t rank) { members_.erase(rank); }

  // These are null for a rank that does not run here, or no longer.
  [[nodiscard]] Member* find(uint32_t rank);
  [[nodiscard]] Member* find(const wire::Process& process);
  [[nodiscard]] Member* with_program(pid_t pid);

  // As MpiProgress::on_init. The controller hears of it, since from then on this rank waits for
  // every other of its world.
  uint32_t on_init(const Member& member, pid_t program, bool by_pmix);

  // For a new connection.
  void announce_again() const;

 private:
  Announce announce_;
  std::map<uint32_t, pmi::World> worlds_;
  std::map<uint32_t, Member> members_;
  std::map<std::pair<uint32_t, bool>, wire::Progress> progress_;  // by world and protocol
};

}  // namespace beo::step

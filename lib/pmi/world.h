// Where the ranks of one MPI_COMM_WORLD lie. On the wire that is a list of blocks, which stays
// short for a large, even job; this is the form in which to look ranks up.
// A rank learns its own place from its variables.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/os/environment.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/pmi.pb.h"

namespace beo::pmi {

class World {
 public:
  explicit World(wire::World description);

  [[nodiscard]] const wire::World& description() const { return description_; }
  [[nodiscard]] uint32_t number() const { return description_.number(); }
  [[nodiscard]] uint32_t size() const { return node_of_.size(); }
  [[nodiscard]] bool is_spawned() const { return number() != 0; }

  // Ranks count from 0 in each world. This is the number that users see.
  [[nodiscard]] uint32_t job_rank(uint32_t rank) const { return description_.first_rank() + rank; }

  // MPI_UNIVERSE_SIZE, by which a program decides how many children to spawn.
  [[nodiscard]] uint32_t universe_size() const { return std::max(description_.slots(), size()); }

  [[nodiscard]] uint32_t node_of(uint32_t rank) const { return node_of_.at(rank); }
  [[nodiscard]] uint32_t app_of(uint32_t rank) const;

  // These two are in rising order.
  [[nodiscard]] std::vector<uint32_t> nodes() const;
  [[nodiscard]] std::vector<uint32_t> ranks_on(uint32_t node) const;

  // The value of PMI_process_mapping, such as "(vector,(0,2,4),(2,1,3))".
  [[nodiscard]] std::string process_mapping() const;

 private:
  wire::World description_;
  std::vector<uint32_t> node_of_;
};

// The world of `count` ranks of a placement, from `first_rank` on. It has no origin yet.
[[nodiscard]] wire::World describe_world(const wire::Placement& placement, uint32_t number,
                                         uint32_t first_rank, uint32_t count);

// Sorted, and each once.
[[nodiscard]] std::vector<uint32_t> distinct(std::vector<uint32_t> numbers);

// What a world is called in PMIx. `start` is unique to the job's attempt.
[[nodiscard]] std::string namespace_of(const std::string& start, uint32_t world);

// The variables by which a rank finds its process manager, and by which programs and frameworks
// find their place in the world.
struct Address {
  std::string name;  // unique to the job's attempt
  std::string node;
  int descriptor = -1;  // of the PMI-1 socket
  uint16_t pmix_port = 0;
};

[[nodiscard]] Environment variables(const World& world, uint32_t rank, const Address& address);

}  // namespace beo::pmi

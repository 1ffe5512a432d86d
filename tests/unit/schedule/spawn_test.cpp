#include <gmock/gmock.h>

#include "lib/schedule/spawn.h"
#include "lib/wire/job_facts.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Ranks 0 and 1 on the two slots of a.lab, and rank 2 on the one slot of b. Each has its own CPU.
class Spawning : public ::testing::Test {
 protected:
  Spawning() {
    placement_.add_nodes()->set_node("a.lab");
    placement_.add_nodes()->set_node("b");
    for (const int rank : {0, 1, 2}) {
      wire::NodePlace& node = *placement_.mutable_nodes(rank / 2);
      node.add_slots(rank);
      wire::RankPlace& place = *node.add_ranks();
      place.set_rank(rank);
      place.add_cpus(rank);
    }
    placement_.set_ranks(3);
  }

  // The nodes of the children of a parent on b.
  std::vector<std::string> spawn(uint32_t ranks, const std::string& hosts = "",
                                 const std::set<uint32_t>& ended = {}) {
    wire::Spawn request;
    wire::App& app = *request.add_apps();
    app.set_ranks(ranks);
    app.add_argv("child");
    if (!hosts.empty()) app.add_hosts(hosts);
    const uint32_t first = placement_.ranks();
    place_spawn(placement_, request, 1, ended);
    std::vector<std::string> nodes;
    for (uint32_t rank = first; rank < placement_.ranks(); ++rank)
      nodes.push_back(wire::node_of_rank(placement_, rank));
    return nodes;
  }

  wire::Placement placement_;
};

TEST_F(Spawning, ChildrenShareTheJobsSlotsAndCpusEvenly) {
  EXPECT_THAT(spawn(3), ElementsAre("a.lab", "a.lab", "b"));
  EXPECT_THAT(placement_.nodes(0).ranks(3).cpus(), ElementsAre(0, 1));
  EXPECT_EQ(placement_.nodes(0).slots_size(), 2);
}

TEST_F(Spawning, ASlotWhoseRankHasEndedIsTakenFirst) {
  EXPECT_THAT(spawn(1, "", {2}), ElementsAre("b"));
}

TEST_F(Spawning, AHostIsKnownByAnyOfItsUsualNames) {
  EXPECT_THAT(spawn(2, "localhost"), ElementsAre("b", "b"));
  EXPECT_THAT(spawn(1, "a:4"), ElementsAre("a.lab"));
  EXPECT_THAT(spawn(1, " b.lab"), ElementsAre("b"));
}

TEST_F(Spawning, ARefusalChangesNothing) {
  const std::string before = placement_.SerializeAsString();
  EXPECT_THAT(testing::error_of([&] { spawn(1, "c"); }), HasSubstr("holds no slot on c"));
  EXPECT_THAT(testing::error_of([&] { spawn(UINT32_MAX); }), HasSubstr("the limit is"));
  EXPECT_THAT(testing::error_of([&] { spawn(5000, "b"); }), HasSubstr("ranks on b"));
  EXPECT_EQ(placement_.SerializeAsString(), before);
}

}  // namespace
}  // namespace beo

#include "lib/mpi/hydra.h"

#include <gmock/gmock.h>

#include "tests/unit/scratch.h"

namespace beo::hydra {
namespace {

wire::Placement in_turns(int nodes, int counts) {
  wire::Placement placement;
  for (int node = 0; node < nodes; ++node) {
    wire::NodePlace& place = *placement.add_nodes();
    place.set_node("n" + std::to_string(node));
    place.set_machinefile_count(1 + node % counts);
    for (uint32_t i = 0; i < place.machinefile_count(); ++i) {
      place.add_ranks()->set_rank(placement.ranks());
      placement.set_ranks(placement.ranks() + 1);
    }
  }
  return placement;
}

TEST(HydraOrder, AnOrderThatFitsIsKept) {
  for (wire::Placement placement : {in_turns(100, 2), in_turns(1000, 1)}) {
    const std::string before = placement.SerializeAsString();
    make_describable(placement);
    EXPECT_TRUE(placement.SerializeAsString() == before);
  }
}

TEST(HydraOrder, OneThatWouldCrashIsGroupedAndKeepsRankZero) {
  wire::Placement placement = in_turns(128, 2);
  make_describable(placement);
  EXPECT_EQ(placement.nodes(0).node(), "n0");
  EXPECT_EQ(placement.nodes(63).node(), "n126");
  EXPECT_EQ(placement.nodes(64).node(), "n1");
  uint32_t next = 0;
  for (const wire::NodePlace& place : placement.nodes()) {
    for (const wire::RankPlace& rank : place.ranks()) EXPECT_EQ(rank.rank(), next++);
  }
  EXPECT_EQ(next, 192);
  EXPECT_EQ(placement.warnings_size(), 1);
}

TEST(HydraOrder, IsRefusedWhereNoOrderHelps) {
  wire::Placement placement = in_turns(128, 128);
  EXPECT_THAT(testing::error_of([&] { make_describable(placement); }),
              ::testing::HasSubstr("-ppn"));
}

}  // namespace
}  // namespace beo::hydra

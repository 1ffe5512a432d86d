#include "lib/schedule/place.h"

#include <gmock/gmock.h>

#include <list>
#include <random>
#include <set>

#include "tests/unit/scratch.h"

namespace beo {
namespace {

using beo::testing::error_of;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Ask {
  int ranks = 0;
  int nodes = 0;
  int per_node = 0;
  int cores = 0;
  std::vector<std::string> only;
  bool oversubscribe = false;
};

class Placing : public ::testing::Test {
 protected:
  // Core i has the CPUs i and i + cores.
  NodeView& add(const std::string& name, int cores, int taken = 0) {
    wire::Topology& topology = topologies_.emplace_back();
    NodeView node{.name = name, .slots = cores, .topology = &topology};
    for (int i = 0; i < cores; ++i) {
      wire::Core& core = *topology.add_cores();
      core.add_cpus(i);
      core.add_cpus(i + cores);
      if (i >= taken) node.free_slots.push_back(i);
    }
    return nodes_.emplace_back(node);
  }

  static wire::Demand demand(const Ask& ask) {
    wire::Demand made;
    made.set_ranks(ask.ranks);
    made.set_nodes(ask.nodes);
    made.set_ranks_per_node(ask.per_node);
    made.set_cores_per_rank(ask.cores);
    made.mutable_include()->Assign(ask.only.begin(), ask.only.end());
    made.set_oversubscribe(ask.oversubscribe);
    return made;
  }

  wire::Placement placed(const Ask& ask) {
    return std::get<wire::Placement>(place(demand(ask), nodes_));
  }

  // "a:4 b:2", or why it waits.
  std::string where(const Ask& ask) {
    const Decision decision = place(demand(ask), nodes_);
    if (const auto* const wait = std::get_if<Wait>(&decision)) return wait->reason;
    std::string text;
    for (const auto& node : std::get<wire::Placement>(decision).nodes()) {
      text += (text.empty() ? "" : " ") + node.node() + ":" + std::to_string(node.ranks_size());
    }
    return text;
  }

  std::list<wire::Topology> topologies_;
  std::vector<NodeView> nodes_;
};

TEST_F(Placing, FillsTheFewestNodes) {
  add("a", 2);
  add("b", 8);
  add("c", 4);
  EXPECT_EQ(where({2}), "a:2");
  EXPECT_EQ(where({7}), "b:7");
  EXPECT_EQ(where({11}), "b:8 c:3");
  EXPECT_EQ(where({}), "b:8 c:4 a:2");
}

TEST_F(Placing, KeepsToTheArchitectureOfTheFirstNodeThatIsNotDrained) {
  add("head", 2).architecture = "x86-64";
  add("pi1", 4).architecture = "64-bit ARM";
  add("pi2", 4).architecture = "64-bit ARM";
  EXPECT_EQ(where({.ranks = 4}), "head:4");
  EXPECT_EQ(where({.ranks = 4, .only = {"pi2"}}), "pi2:4");
  EXPECT_THROW(where({.ranks = 4, .only = {"head", "pi2"}}), Error);
  nodes_[0].drained = true;
  EXPECT_EQ(where({}), "pi1:4 pi2:4");
}

TEST_F(Placing, AvoidsMeasuredLoad) {
  add("a", 4).core_busy = {1, 1, 0, 0};
  add("b", 4);
  add("c", 16).core_busy.assign(16, 1);
  EXPECT_EQ(where({4}), "b:4");
  EXPECT_EQ(where({8}), "a:4 b:4");
  EXPECT_THAT(placed({.ranks = 2, .only = {"a"}}).nodes(0).slots(), ElementsAre(2, 3));
}

TEST_F(Placing, HonoursTheShapeAskedFor) {
  add("a", 8);
  add("b", 2);
  add("c", 4);
  EXPECT_EQ(where({.ranks = 4, .nodes = 3}), "a:2 b:1 c:1");
  EXPECT_EQ(where({.ranks = 11, .nodes = 2}), "a:7 c:4");
  EXPECT_EQ(where({.ranks = 5, .per_node = 3}), "a:3 b:2");
  EXPECT_EQ(where({.per_node = 2}), "a:2 b:2 c:2");
  EXPECT_EQ(where({.nodes = 2}), "a:8 c:4");
  EXPECT_EQ(where({.cores = 4}), "a:2 c:1");
  EXPECT_EQ(where({.ranks = 2, .only = {"c", "a"}}), "c:1 a:1");
}

TEST_F(Placing, BindsOnlyRanksThatHaveCoresOfTheirOwn) {
  add("a", 4, 1);
  EXPECT_THAT(placed({.ranks = 1, .cores = 2}).nodes(0).ranks(0).cpus(), ElementsAre(1, 5, 2, 6));
  EXPECT_TRUE(placed({.ranks = 4, .oversubscribe = true}).nodes(0).ranks(0).cpus().empty());
  nodes_[0].slots = 5;
  nodes_[0].free_slots.push_back(4);
  EXPECT_TRUE(placed({4}).nodes(0).ranks(0).cpus().empty());
  nodes_[0].practice = true;
  EXPECT_TRUE(placed({1}).nodes(0).ranks(0).cpus().empty());
}

TEST_F(Placing, MoreRanksThanSlotsOverloadAllAlikeOnceTheyAreIdle) {
  add("a", 2);
  add("b", 4);
  EXPECT_EQ(where({12}), "b:8 a:4");
  EXPECT_THAT(placed({12}).warnings(), ElementsAre(HasSubstr("12 ranks on 6 slots")));
  nodes_[0].free_slots.pop_back();
  EXPECT_EQ(where({12}), "waiting for 6 slots; 5 of 6 are free");
}

TEST_F(Placing, SaysWhyItWaits) {
  add("n1", 4, 3);
  add("n2", 4).linked = false;
  add("n3", 4).drained = true;
  EXPECT_EQ(where({2}), "waiting for 2 slots; 1 of 4 is free");
  EXPECT_EQ(where({.nodes = 2}), "n2 is down, n3 is drained");
  EXPECT_THAT(placed({.ranks = 1, .only = {"n1", "n2"}}).warnings(),
              ElementsAre("n2 is down, and left out"));
}

TEST_F(Placing, RefusesWhatCanNeverRun) {
  add("a", 4);
  EXPECT_THAT(error_of([&] { where({.nodes = 2}); }), HasSubstr("needs 2 nodes"));
  EXPECT_THAT(error_of([&] { where({.cores = 5}); }), HasSubstr("the largest has 4"));
  EXPECT_THAT(error_of([&] { where({.ranks = 5, .nodes = 1, .per_node = 2}); }),
              HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { where({5000}); }), HasSubstr("the limit is 1024"));
  EXPECT_THAT(error_of([&] { where({.only = {"z"}}); }), HasSubstr("z is not a node"));
}

TEST_F(Placing, AnyRequestGetsItsRanksAndOnlyFreeCores) {
  std::mt19937 random(1);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  int placements = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    nodes_.clear();
    topologies_.clear();
    for (int count = 1 + below(5); count > 0; --count) {
      NodeView& node = add("n" + std::to_string(count), 1 + below(8), below(2) * below(8));
      node.linked = below(8) != 0;
      node.core_busy.assign(8, static_cast<float>(below(3)) / 2);
    }
    Ask ask{below(20), below(2) * below(4), below(2) * below(5), below(3), {}, below(4) == 0};
    if (below(4) == 0) ask.only = {"n1"};
    Decision decision;
    if (error_of([&] { decision = place(demand(ask), nodes_); }) != "(no error)") continue;
    const auto* const placement = std::get_if<wire::Placement>(&decision);
    if (placement == nullptr) continue;
    ++placements;
    ASSERT_TRUE(ask.ranks == 0 || ask.ranks == placement->ranks()) << trial;
    ASSERT_TRUE(ask.nodes == 0 || ask.nodes == placement->nodes_size()) << trial;
    for (const auto& place : placement->nodes()) {
      const NodeView& node = *std::ranges::find(nodes_, place.node(), &NodeView::name);
      ASSERT_TRUE(node.linked && std::ranges::includes(node.free_slots, place.slots())) << trial;
      ASSERT_TRUE(ask.per_node == 0 || place.ranks_size() <= ask.per_node) << trial;
      const bool announced = ask.oversubscribe || !placement->warnings().empty();
      ASSERT_TRUE(announced || place.slots_size() == place.ranks_size() * std::max(1, ask.cores))
          << trial;
    }
  }
  EXPECT_GT(placements, 3000);
}

}  // namespace
}  // namespace beo

#include "lib/schedule/place.h"

#include <gmock/gmock.h>

#include <list>
#include <random>
#include <set>

#include "lib/schedule/claims.h"
#include "lib/schedule/resources.h"
#include "lib/schedule/tasks.h"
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
  int gpus = 0;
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
    made.set_gpus_per_rank(ask.gpus);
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

TEST_F(Placing, GivesARankFastCoresOfOneNumaNodeNearItsGpu) {
  NodeView& node = add("a", 8, 1);
  for (int core = 4; core < 8; ++core) topologies_.back().mutable_cores(core)->set_numa_node(1);
  for (const int slow : {1, 4}) topologies_.back().mutable_cores(slow)->set_kind(1);
  EXPECT_THAT(placed({.ranks = 1}).nodes(0).slots(), ElementsAre(2));
  EXPECT_THAT(placed({.ranks = 1, .cores = 4}).nodes(0).slots(), ElementsAre(4, 5, 6, 7));
  node.gpus = {{"busy", GpuView::foreign, 0}, {"far", GpuView::free, 1}};
  const wire::RankPlace rank = placed({.ranks = 1, .gpus = 1}).nodes(0).ranks(0);
  EXPECT_THAT(rank.gpus(), ElementsAre("far"));
  EXPECT_THAT(rank.cpus(), ElementsAre(5, 13));
}

TEST_F(Placing, KeepsAJobWaitingWhileADriverIsAwayAndOnlyUnsuitableNodesHaveGpus) {
  add("a", 4).gpus = {{"a0", GpuView::free}};
  add("driverless", 4);
  add("small", 1).gpus = {{"s0", GpuView::free}};
  const auto waits = [&](const Ask& ask) {
    EXPECT_THROW((void)place(demand(ask), nodes_), Error) << "a new job is refused";
    return std::holds_alternative<Wait>(place(demand(ask), nodes_, true));
  };
  EXPECT_TRUE(waits({.nodes = 2, .cores = 2, .gpus = 1}));
  nodes_[0].architecture = nodes_[1].architecture = "x86_64";
  nodes_[2].architecture = "aarch64";
  EXPECT_TRUE(waits({.ranks = 2, .gpus = 1}));
}

TEST_F(Placing, SharesCoresButNeverGpus) {
  add("a", 2).gpus.assign(4, {"g", GpuView::free});
  add("b", 8);
  EXPECT_EQ(where({.gpus = 1}), "a:2");
  EXPECT_EQ(where({.ranks = 4, .gpus = 1}), "a:4");
  EXPECT_THAT(error_of([&] { where({.ranks = 5, .oversubscribe = true, .gpus = 1}); }),
              HasSubstr("a has 4 GPUs"));
  nodes_[0].linked = false;
  EXPECT_EQ(where({.ranks = 1, .gpus = 1}), "a is down");
}

// Whatever is let in, the first job fits at the time at which it would have fitted without it.
TEST_F(Placing, BackfillNeverDelaysTheFirstJob) {
  std::mt19937 random(1);
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const auto any_demand = [&](int most) {
    return demand({.ranks = 1 + pick(most), .cores = 1 + pick(2), .gpus = pick(4) / 3});
  };
  for (const char* name : {"a", "b", "c"})
    add(name, 8).gpus = {{name + std::string("0"), GpuView::free},
                         {name + std::string("1"), GpuView::free}};
  int let_in = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<NodeView> nodes = nodes_;
    std::list<wire::Placement> placements;
    std::vector<Tenant> tenants;
    const auto admit = [&](const Decision& decision, Time ends) {
      if (!std::holds_alternative<wire::Placement>(decision)) return 0;
      occupy(nodes, placements.emplace_back(std::get<wire::Placement>(decision)));
      tenants.push_back({&placements.back(), ends});
      std::ranges::sort(tenants, {}, &Tenant::ends);
      return 1;
    };
    const auto any_time = [&] { return Time() + Millis(1 + pick(50)); };
    for (int job = 0; job < 6; ++job) admit(place(any_demand(4), nodes), any_time());
    const wire::Demand first = any_demand(6);
    const Decision decision = place(first, nodes);
    if (!std::holds_alternative<Wait>(decision)) continue;
    const auto start_of_first = [&] {
      std::vector<NodeView> later = nodes;
      for (const Tenant& tenant : tenants) {
        vacate(later, *tenant.placement);
        if (std::holds_alternative<wire::Placement>(place(first, later))) return tenant.ends;
      }
      return Time::max();
    };
    const Time promised = start_of_first();
    Claims claims;
    claims.add(1, first, std::get<Wait>(decision), nodes,
               round % 2 == 0 ? tenants : std::vector<Tenant>());
    for (int job = 0; job < 6; ++job) {
      const Time ends = any_time();
      let_in += admit(place(any_demand(2), claims.left_of(nodes, ends)), ends);
    }
    ASSERT_EQ(start_of_first(), promised) << "round " << round;
  }
  EXPECT_GT(let_in, 500);
}

TEST(Tasks, AreReadInEveryFormAndRefusedAtOnceIfTooMany) {
  const wire::Array array = parse_array("7,0-20:10,6-8%3");
  EXPECT_THAT(indexes_of(array), ElementsAre(0, 6, 7, 8, 10, 20));
  EXPECT_EQ(array.most_at_once(), 3);
  EXPECT_EQ(fold_indexes(indexes_of(array)), "0,6-8,10,20");
  for (const char* wrong :
       {"", "a", "5-1", "-1", "1-", "1,,2", "1-5:0", "1-5%0", "%2", "1-99999999999"})
    EXPECT_THAT(error_of([&] { (void)parse_array(wrong); }), HasSubstr("--array takes")) << wrong;
  EXPECT_THAT(error_of([] { (void)parse_array("1-2000000000"); }),
              HasSubstr("at most 1000000 tasks"));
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

// Random jobs under random faults. BEO_SOAK_SEED and BEO_SOAK_ROUNDS choose the run.
#include <random>

#include "lib/base/process.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

struct Kind {
  const char* command;
  int code;   // if nothing disturbs it
  int lines;  // of each rank, then
};

constexpr Kind kinds[] = {
    {"./ring", 0, 1},
    {"sh -c 'for i in $(seq 40); do echo $BEO_RANK $i; sleep 0.05; done'", 0, 40},
    {"--no-mpi sh -c 'setsid sleep 1000 & seq -f \"$BEO_RANK %g\" 50000'", 0, 50000},
    {"./fail exit 0", 4, -1},
    {"-t 2s sleep 1000", 124, -1},
};

class Soak : public Hosts {
 protected:
  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }
  std::string any_node() { return "node" + std::to_string(1 + pick(3)); }

  void submit() {
    const Kind& kind = kinds[pick(std::size(kinds))];
    const std::string ranks = std::to_string(2 + pick(5));
    const Result result =
        sh("beoctl run -d -np " + ranks + (pick(2) == 0 ? " -N 2 " : " ") + kind.command);
    ASSERT_THAT(result, Succeeds());
    ASSERT_TRUE(jobs_.emplace(std::stoi(result.out), &kind).second) << "an id was given twice";
  }

  void disturb() {
    const std::string node = any_node();
    switch (pick(12)) {
      case 0:
      case 1:
      case 2:
        kill_on("head", "beod controller");
        break;
      case 3:
      case 4:
        kill_on(pick(4) == 0 ? "head" : node, "beod agent");
        break;
      case 5:
        kill_on(node, pick(2) == 0 ? "beo-step" : "hydra_pmi_proxy");
        break;
      case 6:
        EXPECT_THAT(sh("beoctl kill " + std::to_string(jobs_.rbegin()->first)), Succeeds());
        break;
      case 7:
        unplug(node);
        EXPECT_TRUE(node_becomes(*this, node, "down"));
        plug(node);
        break;
      case 8: {
        const std::string host = pick(4) == 0 ? "head" : node;
        power_off(host);
        power_on(host);
        break;
      }
      default:  // let the queue move
        sh("beoctl wait " + std::to_string(jobs_.rbegin()->first));
    }
  }

  // Whatever happened, a job either did what it should, in full, or says that it was ended.
  void check(int id, const Kind& kind) {
    const Result result = sh("beoctl wait " + std::to_string(id), 120s);
    ASSERT_THAT(result.code, ::testing::AnyOf(kind.code, 125, 130))
        << "job " << id << ": " << result;
    ++(result.code == kind.code ? undisturbed_ : disturbed_);
    const auto job = json("beoctl show --json " + std::to_string(id));
    EXPECT_EQ(job["exit_code"], result.code);
    const auto log = lines(sh("beoctl logs " + std::to_string(id)).out);
    if (kind.lines < 0) return;
    EXPECT_EQ(std::set<std::string>(log.begin(), log.end()).size(), log.size())
        << "job " << id << " repeats a line";
    if (result.code == 0) EXPECT_EQ(log.size(), kind.lines * job["ranks"].size()) << "job " << id;
  }

  unsigned seed_ = std::stoul(variable("BEO_SOAK_SEED").value_or("1"));
  std::mt19937 random_{seed_};
  std::map<int, const Kind*> jobs_;
  int undisturbed_ = 0;
  int disturbed_ = 0;
};

TEST_F(Soak, EveryJobEndsOnceAndNothingIsLeft) {
  SCOPED_TRACE("seed " + std::to_string(seed_));
  configure("20s");
  const int rounds = std::stoi(variable("BEO_SOAK_ROUNDS").value_or("20"));
  for (int round = 0; round < rounds; ++round) {
    for (int count = 1 + pick(2); count > 0; --count) ASSERT_NO_FATAL_FAILURE(submit());
    disturb();
  }
  for (const auto& [id, kind] : jobs_) check(id, *kind);
  for (const char* node : {"node1", "node2", "node3"}) ASSERT_TRUE(node_becomes(*this, node, "up"));
  EXPECT_TRUE(nothing_remains());

  const auto history = json("beoctl jobs -a --json");
  EXPECT_EQ(history.size(), jobs_.size());
  kill_on("head", "beod controller");
  EXPECT_EQ(json("beoctl jobs -a --json"), history);
  EXPECT_GT(undisturbed_, 0);
  std::cout << jobs_.size() << " jobs, of which " << disturbed_ << " were cancelled or lost\n";
}

}  // namespace
}  // namespace beo::testing
